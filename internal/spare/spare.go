// Package spare keeps large slices from one page for the next, which saves
// clearing and collecting them.
package spare

import (
	"slices"
	"sync"
)

// Slices is a pool of slices. It is safe for concurrent use.
type Slices[T any] struct {
	// Most is the largest capacity that is held on to, so that a rare large page does not pin its memory.
	Most int
	pool sync.Pool
}

// Take returns an empty slice with room for size elements. That room is not cleared.
func (s *Slices[T]) Take(size int) []T {
	var slice []T
	if kept, ok := s.pool.Get().(*[]T); ok {
		slice = (*kept)[:0]
	}
	return slices.Grow(slice, size)
}

// Give hands a slice back. Nothing that points into it may be used again.
func (s *Slices[T]) Give(slice []T) {
	if cap(slice) <= s.Most {
		s.pool.Put(&slice)
	}
}
