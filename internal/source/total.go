package source

// Total is how many records a source says that it has. That may change while they are read.
type Total struct{ Least, Most int64 }

// Plus returns the total of two lists, either of which may have stated none.
func (t *Total) Plus(other *Total) *Total {
	switch {
	case t == nil:
		return other
	case other == nil:
		return t
	}
	return &Total{t.Least + other.Least, t.Most + other.Most}
}
