package table

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/column"
	"github.com/sluice/sluice/proto/sluicev1"
)

// PostgreSQL allows 1,600 columns, and a row of 8,160 bytes once its long
// values have been moved out. A value costs at most this much of that, with
// its padding: one that varies stays in the row up to 24 bytes.
const (
	maxColumns  = 1500
	maxRowBytes = 7700
	fixedCost   = 16
	varyingCost = 28
)

// grow adds columns for the fields that have none, as far as the policy and the room allow.
func (d *draft) grow() error {
	count, size := d.room()
	names := make([]string, len(d.fields))
	order := d.byClaim()
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(d.urgency(b), d.urgency(a)) })
	for _, i := range order {
		f, sql := d.fields[i], d.typeOf(i)
		if add, err := d.mayAdd(f, sql); err != nil {
			return err
		} else if !add {
			continue
		}
		if err := d.needsFormat(i, sql); err != nil {
			return err
		}
		cost := varyingCost
		if sql == "bigint" || sql == "boolean" || sql == "timestamptz" || sql == "date" {
			cost = fixedCost
		}
		if count >= maxColumns || size+cost > maxRowBytes {
			d.change.Overflow = append(d.change.Overflow, fieldName(f))
			continue
		}
		count, size, names[i] = count+1, size+cost, d.name(f)
	}
	for i, name := range names {
		if name != "" {
			d.change.Add = append(d.change.Add, Definition{name, d.typeOf(i), fieldName(d.fields[i])})
		}
	}
	return nil
}

// room returns how much of a row is spoken for.
func (d *draft) room() (count, size int) {
	if !d.Exists {
		return len(metadata), len(metadata) * varyingCost
	}
	for _, c := range d.Columns {
		if size += varyingCost; c.fixed {
			size += fixedCost - varyingCost
		}
	}
	return len(d.Columns) + d.dropped, size
}

// urgency puts the columns that the file names before the rest, so that they are sure of room.
func (d *draft) urgency(i int) int {
	f := d.fields[i]
	switch {
	case f.GetColumn() != "":
		return 2
	case f.GetKeyPlace() > 0, slices.ContainsFunc(append(d.newKey(), d.target().GetDeletes().GetWithin()), func(name string) bool {
		return name != "" && sameName(name, column.Name(f.GetPath()))
	}):
		return 1
	default:
		return 0
	}
}

func (d *draft) declaration(f *sluicev1.Field) *sluicev1.Column {
	columns := d.Task.GetShape().GetColumns()
	if i := slices.IndexFunc(columns, func(c *sluicev1.Column) bool { return c.GetName() == f.GetColumn() }); i >= 0 {
		return columns[i]
	}
	return nil
}

// typeOf returns the type of a field's new column, or "" while no value has shown it.
func (d *draft) typeOf(i int) string {
	declared := d.declaration(d.fields[i])
	switch guess := d.guesses[i].SQL(); {
	case declared.GetType() != "":
		return declared.GetType()
	case declared.GetFormat() != "":
		return "timestamptz"
	case declared.GetDivide() != "":
		return "numeric"
	case d.fields[i].GetType() != "":
		return d.fields[i].GetType()
	case guess == "" && declared.GetRequired():
		return "text"
	case guess == "text" && d.sweepsBy(column.Name(d.fields[i].GetPath())), d.partitionsByGuess(d.fields[i], guess):
		return "timestamptz"
	default:
		return guess
	}
}

func (d *draft) sweepsBy(name string) bool {
	within := d.target().GetDeletes().GetWithin()
	return within != "" && sameName(within, name)
}

func (d *draft) mayAdd(f *sluicev1.Field, sql string) (bool, error) {
	policy, declared := d.policy(), d.declaration(f)
	isNewMetadata := !d.Exists && slices.Contains(d.target().GetMetadata(), cmp.Or(f.GetColumn(), IsDelete))
	switch {
	case d.refused[fieldName(f)] != "" || isNewMetadata && (declared != nil || isFlag(f)):
		return false, nil
	case policy == sluicev1.Target_NEW_COLUMNS_ADD || declared != nil && d.made:
		return sql != "", nil
	case declared != nil && !declared.GetInherited():
		_, err := d.need(declared.GetName(), "columns")
		return false, err
	case policy == sluicev1.Target_NEW_COLUMNS_FAIL && declared == nil && sql != "":
		return false, fmt.Errorf("the source has a new field %s, and new_columns is fail. Add a column for it to %s, or set new_columns to add or ignore", fieldName(f), d.Table)
	default:
		return false, nil
	}
}

// name chooses a new column's name, and remembers it.
func (d *draft) name(f *sluicev1.Field) string {
	if name := f.GetColumn(); name != "" {
		d.taken[name] = true
		return name
	}
	inUse := func(name string) bool {
		return d.Column(name) != nil || metadata[name] != "" ||
			slices.ContainsFunc(d.Task.GetShape().GetColumns(), func(c *sluicev1.Column) bool { return c.GetName() == name })
	}
	name := d.Table.fields[pathKey(f.GetPath())].Column
	if name == "" || inUse(name) || d.Table.fields[pathKey(f.GetPath())].Borrowed && d.taken[name] {
		name = column.Distinct(f.GetPath(), func(name string) bool { return d.taken[name] || inUse(name) })
	}
	d.taken[name] = true
	d.change.remember = append(d.change.remember, field{Path: f.GetPath(), Column: name, Added: true})
	return name
}
