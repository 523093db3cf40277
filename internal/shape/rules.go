package shape

import (
	"fmt"

	"github.com/sluice/sluice/proto/sluicev1"
)

// rules is a shape's settings for one table, made ready for one page.
type rules struct {
	unwrap []string
	nulls  nulls
	// ignore is the paths that the hash leaves out, as the user wrote them.
	ignore   []string
	volatile volatility
	columns  []*declared
	explodes []explode
	// remarks may be nil.
	remarks *sluicev1.Remarks
}

type explode struct {
	path  string
	rules *rules
}

// nulls is the set of strings that mean null.
type nulls map[string]bool

func (n nulls) has(text []byte) bool { return len(n) > 0 && n[string(text)] }

func compile(page *sluicev1.Page) (*rules, error) {
	shape, values := page.GetTask().GetShape(), page.GetOrigin().GetValues()
	if page.GetMode() == sluicev1.Mode_MODE_PAYLOAD {
		values = nil
	}
	r := &rules{
		unwrap:   shape.GetUnwrap(),
		nulls:    nulls{},
		remarks:  page.GetRemarks(),
		ignore:   shape.GetHashIgnore(),
		volatile: newVolatility(shape.GetHashIgnore(), shape.GetUnwrap()),
	}
	for _, text := range shape.GetNulls() {
		r.nulls[text] = true
	}
	for _, e := range shape.GetExplodes() {
		child := &rules{nulls: r.nulls, volatile: r.volatile.inside(e.GetPath())}
		child.ignore = child.volatile.paths
		if err := child.declare(e.GetColumns(), values); err != nil {
			return nil, fmt.Errorf("explode %s: %w", e.GetPath(), err)
		}
		r.explodes = append(r.explodes, explode{e.GetPath(), child})
	}
	return r, r.declare(shape.GetColumns(), values)
}

// declare leaves out a column that needs a run-time value that is not known, so
// that the stored row keeps what it has.
func (r *rules) declare(columns []*sluicev1.Column, values map[string]string) error {
	for _, settings := range columns {
		if !allKnown(settings.GetValue(), values) {
			continue
		}
		c, err := r.newDeclared(settings, values)
		if err != nil {
			return fmt.Errorf("column %s: %w", settings.GetName(), err)
		}
		c.inherit(settings, r.remarks)
		r.columns = append(r.columns, c)
	}
	return nil
}
