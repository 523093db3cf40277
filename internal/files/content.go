package files

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	bufferSize = 64 << 10
	// maxRecord is the most bytes of a line or a record.
	maxRecord = 16 << 20
)

const byteOrderMark = "\xef\xbb\xbf"

// content is what a file holds, unzipped. It ends its lines with the byte \n,
// so UTF-16 has been decoded. Any other encoding has not: see decoder.
type content struct {
	*bufio.Reader
	file  *os.File
	named encoding.Encoding
	// decoder is nil if the bytes are UTF-8.
	decoder *encoding.Decoder
	zipped  bool
	// direct content is the file's own bytes, from origin on.
	direct bool
	origin int64
	// at is the offset reached by seek, chunk and line.
	at   int64
	long []byte
}

func openContent(path string, named encoding.Encoding) (*content, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	c := &content{file: file, named: named}
	if err := c.rewind(); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *content) close() { _ = c.file.Close() } // it was only read

func (c *content) from(offset int64) io.Reader {
	return io.NewSectionReader(c.file, offset, math.MaxInt64-offset)
}

func (c *content) begins(marks ...string) bool {
	head, _ := c.Peek(8) // the next read meets the error again
	for _, mark := range marks {
		if bytes.HasPrefix(head, []byte(mark)) {
			return true
		}
	}
	return false
}

func (c *content) rewind() error {
	*c = content{Reader: bufio.NewReaderSize(c.from(0), bufferSize), file: c.file, named: c.named}
	if c.zipped = c.begins("\x1f\x8b"); c.zipped {
		unzipped, err := gzip.NewReader(c.Reader)
		if err != nil {
			return fmt.Errorf("unzip: %w", err)
		}
		c.Reader = bufio.NewReaderSize(unzipped, bufferSize)
	}
	switch c.direct = !c.zipped; {
	case c.begins("PK\x03\x04", "\xd0\xcf\x11\xe0"):
		return errors.New("it is a workbook or a zip archive. Save it as CSV, or unpack it")
	case c.begins("BZh91AY", "\xfd7zXZ", "\x28\xb5\x2f\xfd"):
		return errors.New("it is compressed, but not with gzip. Unpack it, or leave it out of files")
	case c.begins("\xff\xfe", "\xfe\xff"), isWide(c.named) && !c.begins(byteOrderMark):
		var fallback transform.Transformer = transform.Nop
		if c.named != nil {
			fallback = c.named.NewDecoder()
		}
		c.Reader, c.direct = bufio.NewReaderSize(transform.NewReader(c.Reader, unicode.BOMOverride(fallback)), bufferSize), false
	case c.begins(byteOrderMark):
		c.drop(len(byteOrderMark))
	default:
		if c.named != nil {
			c.decoder = c.named.NewDecoder()
		}
		c.dropHole()
	}
	return nil
}

func isWide(e encoding.Encoding) bool {
	if e == nil {
		return false
	}
	newline, _ := e.NewEncoder().String("\n")
	return len(newline) > 1
}

// dropHole passes the zeros that a log begins with when it was truncated under a writer that kept its offset.
func (c *content) dropHole() {
	for c.begins("\x00") {
		head, _ := c.Peek(c.Buffered())
		c.drop(len(head) - len(bytes.TrimLeft(head, "\x00")))
	}
}

func (c *content) drop(buffered int) {
	_, _ = c.Discard(buffered)
	c.origin += int64(buffered)
}

// seek costs nothing in direct content. Any other is read up to the offset.
func (c *content) seek(offset int64) error {
	if c.direct {
		c.Reset(c.from(c.origin + offset))
		c.at = offset
		return nil
	}
	if offset < c.at {
		if err := c.rewind(); err != nil {
			return err
		}
	}
	n, err := io.CopyN(io.Discard, c, offset-c.at)
	c.at += n
	return err
}

// before returns the size bytes that end at an offset, or fewer if the content begins later.
func (c *content) before(offset int64, size int) ([]byte, error) {
	text := make([]byte, min(offset, int64(size)))
	if err := c.seek(offset - int64(len(text))); err != nil {
		return nil, err
	}
	n, err := io.ReadFull(c, text)
	c.at += int64(n)
	return text, err
}

// chunk returns the rest of a line, or as much of it as is at hand.
func (c *content) chunk() (text []byte, ended bool, err error) {
	text, err = c.ReadSlice('\n')
	c.at += int64(len(text))
	if errors.Is(err, bufio.ErrBufferFull) {
		return text, false, nil
	}
	return text, err == nil, err
}

// line returns the next line less its ending, until the next call. One that
// passes maxRecord is cut short, though still past it. The error is [io.EOF]
// when there is none.
func (c *content) line() (text []byte, ended bool, err error) {
	if text, ended, err = c.chunk(); !ended && err == nil {
		c.long = append(c.long[:0], text...)
		for !ended && err == nil {
			if text, ended, err = c.chunk(); len(c.long) <= maxRecord+len("\r\n") {
				c.long = append(c.long, text...)
			}
		}
		text = c.long
	}
	if len(text) > 0 && errors.Is(err, io.EOF) {
		err = nil
	}
	return bytes.TrimSuffix(bytes.TrimSuffix(text, []byte("\n")), []byte("\r")), ended, err
}

// decode makes the content UTF-8 with lines that end in \n, for a reader that has no use for offsets.
func (c *content) decode() {
	if c.decoder != nil {
		c.Reader, c.decoder = bufio.NewReaderSize(c.decoder.Reader(c.Reader), bufferSize), nil
	}
	if head, _ := c.Peek(bufferSize); bytes.Contains(head, []byte("\r")) && !bytes.Contains(head, []byte("\n")) {
		c.Reader = bufio.NewReaderSize(bareReturns{c.Reader}, bufferSize)
	}
}

// bareReturns reads each \r as \n.
type bareReturns struct{ io.Reader }

func (r bareReturns) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	return n, err
}
