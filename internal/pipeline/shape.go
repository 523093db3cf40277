package pipeline

import (
	"strings"

	"github.com/sluice/sluice/internal/column"
	"github.com/sluice/sluice/proto/sluicev1"
)

func (r *resolver) shape(n *node, table string) *sluicev1.Shape {
	shape := &sluicev1.Shape{
		Records:    n.get("records").str(),
		Unwrap:     n.get("unwrap").texts(),
		Columns:    r.columns(n.get("columns")),
		Nulls:      n.get("nulls").texts(),
		HashIgnore: n.get("hash").get("ignore").texts(),
		Explodes:   r.explodes(n.get("explode"), table),
	}
	for _, value := range scopeValues(n) {
		if declared := n.get("columns").get(value.name); declared != nil {
			r.fail(declared, "scope already fills this column")
		}
		shape.Columns = append(shape.Columns, &sluicev1.Column{Name: value.name, Value: value.json()})
	}
	return shape
}

func (r *resolver) columns(n *node) []*sluicev1.Column {
	var columns []*sluicev1.Column
	for _, declared := range n.entries() {
		columns = append(columns, r.column(declared))
	}
	return columns
}

func (r *resolver) column(n *node) *sluicev1.Column {
	c := &sluicev1.Column{
		Name:      n.name,
		From:      n.get("from").texts(),
		Value:     n.get("value").json(),
		Type:      parsed(n.get("type"), parseColumnType, ""),
		Required:  n.get("required").str() == "true",
		Default:   n.get("default").json(),
		Format:    n.get("format").str(),
		Comment:   n.get("comment").str(),
		Divide:    n.get("divide").str(),
		Min:       n.get("clamp").get("min").str(),
		Max:       n.get("clamp").get("max").str(),
		Inherited: n.inherited(),
	}
	for _, step := range n.get("clean").texts() {
		c.Clean = append(c.Clean, sluicev1.Column_Clean(sluicev1.Column_Clean_value["CLEAN_"+strings.ToUpper(step)]))
	}
	if replace := n.get("replace"); replace != nil {
		c.Replace = &sluicev1.Column_Replace{Pattern: replace.get("pattern").str(), With: replace.get("with").str()}
	}
	if pairs := n.get("map").members(); len(pairs) > 0 {
		c.Map = make(map[string]string, len(pairs))
		for _, pair := range pairs {
			c.Map[pair.name] = pair.json()
		}
	}
	r.checkColumn(n)
	return c
}

func (r *resolver) checkColumn(n *node) {
	if sources := n.among("from", "value"); len(sources) == 2 {
		r.fail(sources[1], "cannot go with from; for a fallback, use default")
	}
	clamp := n.get("clamp")
	least, most := parsed(clamp.get("min"), parseDecimal, nil), parsed(clamp.get("max"), parseDecimal, nil)
	if least != nil && most != nil && least.Cmp(most) > 0 {
		r.fail(clamp, "min must not be more than max")
	}
}

func (r *resolver) explodes(n *node, table string) []*sluicev1.Explode {
	var explodes []*sluicev1.Explode
	add := func(at *node, path string) {
		child := at.get("table").textOr(table + "__" + column.Name(strings.Split(path, ".")))
		if err := validIdentifier(child); err != nil && at.get("table") == nil {
			r.fail(at, "%v; name the child table, as in explode: {%s: {table: NAME}}", err, path)
		}
		explodes = append(explodes, &sluicev1.Explode{Path: path, Table: child, Columns: r.columns(at.get("columns"))})
	}
	for _, item := range n.items() {
		add(item, item.text)
	}
	for _, member := range n.members() {
		add(member, member.name)
	}
	return explodes
}
