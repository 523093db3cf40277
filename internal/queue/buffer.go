package queue

import "github.com/sluice/sluice/internal/spare"

// buffers are scratch space, reused between messages.
var buffers = spare.Slices[byte]{Most: 8 << 20}

// loan is the buffers that a decoded message points into. If it never ends, the collector takes them.
type loan [][]byte

func (l *loan) take(size int) []byte {
	buffer := buffers.Take(size)[:size]
	*l = append(*l, buffer)
	return buffer
}

func (l *loan) end() {
	for _, buffer := range *l {
		buffers.Give(buffer)
	}
	*l = nil
}
