package screen

import (
	"bufio"
	"strings"

	"github.com/mattn/go-runewidth"
)

const (
	// A table holds back this many rows, or bytes, to learn its widths from.
	sampleRows  = 1000
	sampleBytes = 4 << 20
	// widest is the most cells that a column is padded to. A longer value pushes only its own row.
	widest = 80
)

// Column describes a column of a Table.
type Column struct {
	Name  string
	Right bool
	// Color, if set, chooses the color of a cell.
	Color func(cell string) Color
}

// Table aligns rows by their width on a terminal, and makes every cell Safe.
// It streams: past its first rows, a column widens from the row that needs it.
type Table struct {
	screen  *Screen
	out     *bufio.Writer
	columns []Column
	widths  []int
	held    [][]string
	bytes   int
	flowing bool
}

// Table starts a table. Call Flush to end it.
func (s *Screen) Table(columns ...Column) *Table {
	t := &Table{screen: s, out: bufio.NewWriter(s), columns: columns, widths: make([]int, len(columns))}
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	t.Row(names...)
	return t
}

// Row adds a row, with a cell for each column.
func (t *Table) Row(cells ...string) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = Safe(cell)
		t.widths[i] = max(t.widths[i], min(runewidth.StringWidth(row[i]), widest))
		t.bytes += len(cell)
	}
	if t.flowing {
		t.print(row, false)
	} else if t.held = append(t.held, row); len(t.held) > sampleRows || t.bytes > sampleBytes {
		t.release()
	}
}

// Flush prints what is held back, and returns the first error in printing.
func (t *Table) Flush() error {
	t.release()
	return t.out.Flush()
}

func (t *Table) release() {
	for i, row := range t.held {
		t.print(row, i == 0)
	}
	t.held, t.flowing = nil, true
}

func (t *Table) print(row []string, header bool) {
	var line strings.Builder
	for i, cell := range row {
		column := t.columns[i]
		padding := strings.Repeat(" ", max(t.widths[i]-runewidth.StringWidth(cell), 0))
		if header {
			cell = t.screen.Paint(Bold, cell)
		} else if column.Color != nil {
			cell = t.screen.Paint(column.Color(cell), cell)
		}
		if column.Right {
			line.WriteString(padding + cell + "  ")
		} else {
			line.WriteString(cell + padding + "  ")
		}
	}
	_, _ = t.out.WriteString(strings.TrimRight(line.String(), " ") + "\n") // Flush reports the error
}
