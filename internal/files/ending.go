package files

import (
	"bytes"
	"io"
)

// endLinesInLF goes by how the first line ends, so that a log is split the same
// way however much it has grown. Until a byte follows a \r, it may be half of \r\n.
func (c *content) endLinesInLF() {
	head, _ := c.Peek(bufferSize) // the next read meets the error again
	at := bytes.IndexAny(head, "\r\n")
	if at < 0 {
		return
	}
	switch next := bytes.TrimLeft(head[at:], "\r"); {
	case len(next) > 0 && next[0] != '\n':
		c.returns = true
		c.through(returnsAs{c.Reader, "\n"})
	case !c.isLog && bytes.HasPrefix(head[at:], []byte("\r\r")): // CRLF that Windows has translated once more
		c.through(returnsAs{c.Reader, ""})
	}
}

// returnsAs reads each \r as another byte, or as none.
type returnsAs struct {
	io.Reader
	text string
}

func (r returnsAs) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	return copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte(r.text))), err
}
