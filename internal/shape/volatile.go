package shape

import (
	"slices"
	"strings"
)

// volatility says which values can change while the hash stays the same. It
// goes by path, so it also holds for a field that a record lacks.
type volatility struct {
	// paths is each ignored path, also with wrappers taken off its front.
	paths []string
	// all is set for the elements of an array that is ignored whole.
	all bool
}

func newVolatility(ignore, unwrap []string) volatility {
	paths := slices.Clone(ignore)
	for _, wrapper := range unwrap {
		for _, path := range paths {
			if rest, ok := below(path, wrapper); ok && !slices.Contains(paths, rest) {
				paths = append(paths, rest)
			}
		}
	}
	return volatility{paths: paths}
}

// covers reports whether the value at a path is ignored whole.
func (v volatility) covers(path string) bool {
	return v.all || slices.ContainsFunc(v.paths, func(ignored string) bool { return within(path, ignored) })
}

// touches reports whether any part of the value at a path is ignored.
func (v volatility) touches(path string) bool {
	return v.covers(path) || slices.ContainsFunc(v.paths, func(ignored string) bool { return within(ignored, path) })
}

// reaches is touches for a path that may index arrays, as no ignored path does.
func (v volatility) reaches(path string) bool {
	keys := slices.DeleteFunc(strings.Split(path, "."), func(step string) bool {
		return strings.Trim(step, "0123456789") == ""
	})
	return v.touches(path) || v.touches(strings.Join(keys, "."))
}

// names reports whether a column is named after an ignored path.
func (v volatility) names(c *declared) bool {
	return v.all || slices.ContainsFunc(v.paths, func(ignored string) bool {
		return namesOf(strings.Split(ignored, ".")).match(c) != noMatch
	})
}

// inside returns the volatility of the elements of the array at a path.
func (v volatility) inside(path string) volatility {
	inner := volatility{all: v.covers(path)}
	for _, ignored := range v.paths {
		if rest, ok := below(ignored, path); ok {
			inner.paths = append(inner.paths, rest)
		}
	}
	return inner
}

// below returns the steps of a dotted path that follow head, if there are any.
func below(path, head string) (rest string, ok bool) {
	if len(path) > len(head) && path[len(head)] == '.' && path[:len(head)] == head {
		return path[len(head)+1:], true
	}
	return "", false
}

func within(path, head string) bool {
	_, ok := below(path, head)
	return ok || path == head
}
