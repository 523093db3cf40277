package shape

// maxChunk is how many elements a slab's chunks grow to.
const maxChunk = 64 << 10

// slab cuts many small slices from a few large allocations.
type slab[T any] struct {
	free []T
	used int
}

// take returns n zero elements. Chunks grow with use, so a small page stays cheap.
func (s *slab[T]) take(n int) []T {
	if n > len(s.free) {
		s.free = make([]T, max(n, min(s.used/2, maxChunk)))
	}
	taken := s.free[:n:n]
	s.free, s.used = s.free[n:], s.used+n
	return taken
}

func (s *slab[T]) clone(elements []T) []T {
	taken := s.take(len(elements))
	copy(taken, elements)
	return taken
}
