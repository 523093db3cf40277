package spare

import "testing"

func TestASliceComesEmptyAndALargeOneIsNotKept(t *testing.T) {
	s := Slices[byte]{Most: 64}
	for _, size := range []int{8, 1000, 8, 32, 0} {
		slice := s.Take(size)
		if len(slice) > 0 || cap(slice) < size || size <= s.Most && cap(slice) > s.Most {
			t.Fatalf("asked for room for %d, and got length %d and capacity %d", size, len(slice), cap(slice))
		}
		s.Give(slice[:size])
	}
}
