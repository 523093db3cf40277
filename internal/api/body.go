package api

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"github.com/sluice/sluice/internal/spare"
)

const (
	// maxBody is the largest response, after decompression.
	maxBody = 128 << 20
	// maxEncodings is how many content encodings may lie one inside another.
	maxEncodings = 2
	// maxZstdWindow is the window that RFC 9659 allows in HTTP.
	maxZstdWindow = 8 << 20

	minChunk = 4 << 10
	maxChunk = 8 << 20

	acceptEncoding = "gzip, deflate, br, zstd"
)

var errTooLarge = failf(fatal, "the body is larger than %d MiB. Ask for smaller pages with paging.size, or for a shorter time.step", maxBody>>20)

// readBody returns a response's body, decompressed. Where the response does not
// state its size, the first buffer is made for about guess bytes.
func readBody(resp *http.Response, guess int) ([]byte, error) {
	if resp.ContentLength > maxBody {
		return nil, errTooLarge
	}
	if resp.ContentLength == 0 {
		return nil, nil
	}
	encodings := contentEncodings(resp.Header)
	if len(encodings) > maxEncodings {
		return nil, failf(fatal, "the body is compressed %d times over, and %d is the limit", len(encodings), maxEncodings)
	}
	var body io.Reader = resp.Body
	for _, encoding := range slices.Backward(encodings) {
		decoded, err := decompress(encoding, body)
		if err != nil {
			return nil, fmt.Errorf("decompress %s: %w", encoding, err)
		}
		defer decoded.Close()
		body = decoded
	}
	size := min(guess+guess/16, maxChunk)
	if len(encodings) == 0 && resp.ContentLength > 0 {
		size = int(resp.ContentLength)
	}
	return readChunks(body, size+1)
}

// contentEncodings lists the compressions applied to a body, in order. It
// leaves out other words, such as the "UTF-8" that some servers put there.
func contentEncodings(header http.Header) []string {
	words := strings.FieldsFunc(strings.ToLower(strings.Join(header.Values("Content-Encoding"), ",")),
		func(r rune) bool { return r == ',' || r == ' ' })
	return slices.DeleteFunc(words, func(word string) bool {
		return !slices.Contains([]string{"gzip", "x-gzip", "deflate", "br", "zstd"}, word)
	})
}

func decompress(encoding string, r io.Reader) (io.ReadCloser, error) {
	switch encoding {
	case "deflate":
		return inflate(bufio.NewReader(r))
	case "br":
		return io.NopCloser(brotli.NewReader(r)), nil
	case "zstd":
		decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return gzip.NewReader(r)
}

// inflate reads "deflate", which servers send both with zlib's header and bare.
func inflate(r *bufio.Reader) (io.ReadCloser, error) {
	if head, err := r.Peek(2); err == nil && head[0]&0x0f == 8 && (int(head[0])<<8|int(head[1]))%31 == 0 {
		return zlib.NewReader(r)
	}
	return flate.NewReader(r), nil
}

var spareBodies = spare.Slices[byte]{Most: maxChunk}

// release gives a response's memory back for a later one. Nothing of its body may be used again.
func (r *response) release() {
	r.doc.Release()
	spareBodies.Give(r.body)
	r.body = nil
}

// readChunks reads all of r, starting with a buffer of size bytes. It joins
// further buffers only at the end, so that refusing a body costs maxBody bytes
// and not the several times that of a slice that doubles.
func readChunks(r io.Reader, size int) ([]byte, error) {
	var chunks [][]byte
	chunk, total := spareBodies.Take(max(size, minChunk)), 0
	for {
		n, err := r.Read(chunk[len(chunk):cap(chunk)])
		chunk, total = chunk[:len(chunk)+n], total+n
		switch {
		case total > maxBody:
			return nil, errTooLarge
		case errors.Is(err, io.EOF) && chunks == nil:
			return chunk, nil
		case errors.Is(err, io.EOF):
			return bytes.Join(append(chunks, chunk), nil), nil
		case err != nil:
			return nil, err
		case len(chunk) == cap(chunk):
			chunks = append(chunks, chunk)
			chunk = make([]byte, 0, min(total, maxChunk))
		}
	}
}
