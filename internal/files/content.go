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

	"github.com/sluice/sluice/internal/pipeline"
)

const (
	bufferSize = 64 << 10
	// maxRecord is the most bytes of a line or a record.
	maxRecord = 16 << 20
)

const byteOrderMark = "\xef\xbb\xbf"

// content is what a file holds, unzipped, with lines that end in the byte \n.
type content struct {
	*bufio.Reader
	file     *os.File
	encoding encoding.Encoding
	// isLog keeps the file's own bytes where it can, so that a read can begin at an
	// offset. Its reader passes each line through decoder, unless that is nil.
	isLog   bool
	decoder *encoding.Decoder
	zipped  bool
	// direct content has a byte for each of the file's, from origin on.
	direct bool
	origin int64
	// returns reports that the file ends its lines with \r alone.
	returns bool
	// at is the offset reached by seek, chunk and line.
	at   int64
	long []byte
}

func (s *Source) open(f file) (*content, error) {
	file, err := os.Open(f.path)
	if err != nil {
		return nil, err
	}
	c := &content{file: file, encoding: s.Encoding, isLog: s.Format == pipeline.FormatLines}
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

// through makes the content what a reader of it yields.
func (c *content) through(r io.Reader) { c.Reader = bufio.NewReaderSize(r, bufferSize) }

func (c *content) rewind() error {
	*c = content{file: c.file, encoding: c.encoding, isLog: c.isLog}
	c.through(c.from(0))
	if c.zipped = c.begins("\x1f\x8b"); c.zipped {
		unzipped, err := gzip.NewReader(c.Reader)
		if err != nil {
			return fmt.Errorf("unzip: %w", err)
		}
		c.through(unzipped)
	}
	switch {
	case c.begins("PK\x03\x04", "\xd0\xcf\x11\xe0"):
		return errors.New("it is a workbook or a zip archive. Save it as CSV, or unpack it")
	case c.begins("BZh91AY", "\xfd7zXZ", "\x28\xb5\x2f\xfd"):
		return errors.New("it is compressed, but not with gzip. Unpack it, or leave it out of files")
	case c.isLog && !c.isWide():
		c.keepBytes()
	default:
		c.through(transform.NewReader(c.Reader, unicode.BOMOverride(c.encoding.NewDecoder())))
	}
	c.endLinesInLF()
	return nil
}

// isWide reports whether the content is UTF-16, whose lines cannot be found before it is decoded.
func (c *content) isWide() bool {
	newline, _ := c.encoding.NewEncoder().String("\n")
	return len(newline) > 1 || c.begins("\xff\xfe", "\xfe\xff")
}

func (c *content) keepBytes() {
	if c.direct = !c.zipped; c.begins(byteOrderMark) {
		c.drop(len(byteOrderMark))
	} else if c.encoding != encoding.Nop {
		c.decoder = c.encoding.NewDecoder()
	}
	c.dropHole()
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
		rest := c.from(c.origin + offset)
		if c.returns {
			rest = returnsAs{rest, "\n"}
		}
		c.Reset(rest)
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
	return bytes.TrimRight(bytes.TrimSuffix(text, []byte("\n")), "\r"), ended, err
}
