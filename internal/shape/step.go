package shape

import (
	"bytes"
	"fmt"
	"regexp"

	"github.com/sluice/sluice/internal/cell"
	"github.com/sluice/sluice/proto/sluicev1"
)

// step is one stage in the cleaning of a declared column's value. A value that
// it cannot handle passes on unchanged, for the loader to report. It never
// writes to the text that it is given.
type step func(cell.Value) cell.Value

func apply(steps []step, v cell.Value) cell.Value {
	for _, step := range steps {
		v = step(v)
	}
	return v
}

// newSteps returns a column's steps in the order in which they apply.
func newSteps(c *sluicev1.Column, nulls nulls) ([]step, error) {
	steps, err := cleanSteps(c.GetClean(), nulls)
	if err != nil {
		return nil, err
	}
	for _, stage := range []struct {
		key  string
		set  bool
		make func(*sluicev1.Column) (step, error)
	}{
		{"replace", c.GetReplace() != nil, replaceStep},
		{"map", len(c.GetMap()) > 0, mapStep},
		{"divide", c.GetDivide() != "", divideStep},
		{"clamp.min", c.GetMin() != "", minStep},
		{"clamp.max", c.GetMax() != "", maxStep},
		{"default", c.GetDefault() != "", defaultStep},
	} {
		if !stage.set {
			continue
		}
		next, err := stage.make(c)
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", stage.key, err)
		}
		steps = append(steps, next)
	}
	return steps, nil
}

func cleanSteps(cleans []sluicev1.Column_Clean, nulls nulls) (steps []step, err error) {
	for _, clean := range cleans {
		switch clean {
		case sluicev1.Column_CLEAN_TRIM:
			steps = append(steps, onStrings(bytes.TrimSpace), nulls.step)
		case sluicev1.Column_CLEAN_UPPER:
			steps = append(steps, onStrings(bytes.ToUpper))
		case sluicev1.Column_CLEAN_LOWER:
			steps = append(steps, onStrings(bytes.ToLower))
		default:
			return nil, fmt.Errorf("clean step %d is unknown; upgrade the normalizer", clean)
		}
	}
	return steps, nil
}

func onStrings(change func([]byte) []byte) step {
	return func(v cell.Value) cell.Value {
		if v.Kind == cell.String {
			v.Text = change(v.Text)
		}
		return v
	}
}

func (n nulls) step(v cell.Value) cell.Value {
	if v.Kind == cell.String && n.has(v.Text) {
		return cell.Value{}
	}
	return v
}

func replaceStep(c *sluicev1.Column) (step, error) {
	pattern, err := regexp.Compile(c.GetReplace().GetPattern())
	if err != nil {
		return nil, err
	}
	with := []byte(withoutNUL(c.GetReplace().GetWith()))
	return onStrings(func(text []byte) []byte { return pattern.ReplaceAll(text, with) }), nil
}

// mapStep goes by a value's text, so one entry serves both 1 and "1".
func mapStep(c *sluicev1.Column) (step, error) {
	constants := make(map[string]cell.Value, len(c.GetMap()))
	for text, json := range c.GetMap() {
		constant, err := readConstant(json)
		if err != nil {
			return nil, err
		}
		constants[text] = constant
	}
	return func(v cell.Value) cell.Value {
		if constant, ok := constants[string(v.Text)]; ok && v.Kind != cell.Null {
			return constant
		}
		return v
	}, nil
}

func defaultStep(c *sluicev1.Column) (step, error) {
	constant, err := readConstant(c.GetDefault())
	if err != nil {
		return nil, err
	}
	return func(v cell.Value) cell.Value {
		if v.Kind == cell.Null {
			return constant
		}
		return v
	}, nil
}
