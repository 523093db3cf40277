package queue

import (
	"slices"
	"sync"
)

// buffer is scratch space, reused between messages.
type buffer struct{ bytes []byte }

var buffers = sync.Pool{New: func() any { return new(buffer) }}

func newBuffer(size int) *buffer {
	b := buffers.Get().(*buffer)
	b.bytes = slices.Grow(b.bytes[:0], size)[:size]
	return b
}

// free gives the buffer back, unless a rare large message made it too big to hold on to.
func (b *buffer) free() {
	if cap(b.bytes) <= 8<<20 {
		buffers.Put(b)
	}
}

// loan is the buffers that a decoded message points into. If it never ends, the collector takes them.
type loan []*buffer

func (l *loan) take(size int) []byte {
	b := newBuffer(size)
	*l = append(*l, b)
	return b.bytes
}

func (l *loan) end() {
	for _, b := range *l {
		b.free()
	}
	*l = nil
}
