package files

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/column"
)

// layout is how a CSV file was saved.
type layout struct {
	separator rune
	// padded reports that spaces surround the cells.
	padded bool
	// header has the line 0 if the task gives the names.
	header row
	names  []string
	// numeric marks the columns that hold numbers, which are in notation unless that is nil.
	numeric  []bool
	notation *notation
}

// separatorLine is how a file tells Excel its separator.
var separatorLine = regexp.MustCompile(`^"?(?i:sep)=([^"\r\n])"?\r?\n`)

func (s *Source) layoutOf(sample []byte) (l layout, err error) {
	if bytes.Contains(sample[:min(len(sample), 2)], []byte{0}) {
		return l, notUTF8("line", 1)
	}
	if l.separator = s.Separator; separatorLine.Match(sample) {
		match := separatorLine.FindSubmatch(sample)
		l.separator, sample = cmp.Or(l.separator, bytes.Runes(match[1])[0]), sample[len(match[0])-1:]
	}
	if l.separator == 0 {
		if l.separator, err = separatorOf(sample); err != nil {
			return l, err
		}
	}
	body := sampleRows(sample, l.separator)
	if l.names = s.HeaderNames; l.names == nil && len(body) > 0 {
		at, err := s.headerOf(body)
		if err != nil {
			return l, err
		}
		if l.header, body = body[at], body[at+1:]; !utf8.Valid(l.header.text) {
			return l, notUTF8("line", l.header.line)
		}
		l.names, l.padded = s.namesOf(l.header), isPadded(l.header, l.separator)
	}
	return l, s.findNumbers(&l, body)
}

// sampleRows returns the rows that are not blank, as far as they can be read.
func sampleRows(sample []byte, separator rune) (all []row) {
	for rows := newRows(bytes.NewReader(sample), separator, true); ; {
		next, err := rows.next()
		if err != nil {
			return all
		}
		if filled, _ := next.filled(); filled > 0 || next.cells == nil {
			all = append(all, next.clone())
		}
	}
}

// usualWidth returns the number of cells that most rows have, and how many do.
func usualWidth(rows []row) (width, count int) {
	counts := map[int]int{}
	for _, r := range rows {
		n := len(r.cells)
		if counts[n]++; n > 0 && cmp.Or(cmp.Compare(counts[n], count), cmp.Compare(n, width)) > 0 {
			width, count = n, counts[n]
		}
	}
	return width, count
}

// separatorOf picks the one that splits most rows alike, and then into most cells.
func separatorOf(sample []byte) (rune, error) {
	best, rival, bestWidth, bestCount := ',', rune(0), 0, 0
	for _, separator := range ",;\t|" {
		if !bytes.ContainsRune(sample, separator) {
			continue
		}
		rows := sampleRows(sample, separator)
		first := slices.IndexFunc(rows, func(r row) bool { return len(r.cells) > 1 }) // titles have no say
		width, count := usualWidth(rows[max(0, first):])
		switch order := cmp.Or(cmp.Compare(count, bestCount), cmp.Compare(width, bestWidth)); {
		case width < 2 || separator != ',' && count == 1 && first > 0:
		case order > 0:
			best, rival, bestWidth, bestCount = separator, 0, width, count
		case order == 0:
			rival = separator
		}
	}
	if rival != 0 {
		return 0, fmt.Errorf("its cells may be separated by %q or by %q. Say which with separator", best, rival)
	}
	return best, nil
}

// headerOf returns the index of the header: the first row that is no title.
func (s *Source) headerOf(rows []row) (int, error) {
	if s.HeaderLine > 0 {
		if at := slices.IndexFunc(rows, func(r row) bool { return r.line == s.HeaderLine && r.cells != nil }); at >= 0 {
			return at, nil
		}
		return 0, fmt.Errorf("no row starts on line %d. Check header", s.HeaderLine)
	}
	at, err := belowTitles(rows)
	if err != nil {
		return 0, err
	}
	_, named := rows[at].filled()
	wider := 0
	for _, r := range rows[at+1:] {
		if _, reach := r.filled(); reach > named {
			wider++
		}
	}
	if named == 0 || 2*wider > len(rows[at+1:]) {
		return 0, fmt.Errorf("line %d names %d columns, but most rows below it have more. Give header the number of the header's line, or a list of names", rows[at].line, named)
	}
	return at, nil
}

// belowTitles takes the table to be as wide as its widest row. But that row may
// only have a remark beside it, and so make titles of all above it. So the width
// of most rows must give the same answer, unless the header is plain to see.
func belowTitles(rows []row) (int, error) {
	width, _ := usualWidth(rows)
	reaches := []int{0}
	for _, r := range rows {
		if _, reach := r.filled(); len(r.cells) == width {
			reaches = append(reaches, reach)
		}
	}
	slices.Sort(reaches)
	first := func(used int) (at int) {
		for at+1 < len(rows) && isTitle(rows[at], rows[at+1], used) {
			at++
		}
		return at
	}
	at, rival := first(slices.Max(reaches)), first(reaches[len(reaches)/2])
	plain := !rows[at].hasFigure() && at+1 < len(rows) && rows[at+1].hasFigure()
	if rival < at && len(rows[rival].cells) == width && !plain {
		return 0, fmt.Errorf("its header may be on line %d or on line %d. Give header the number of its line", rows[rival].line, rows[at].line)
	}
	return at, nil
}

// isTitle reports whether a row is a title or a note above a table of so many columns.
func isTitle(r, next row, used int) bool {
	filled, reach := r.filled()
	switch below, _ := next.filled(); {
	case filled == 1 && used > 2:
		return true
	case reach < used:
		return 2*filled <= used || next.line > r.line+1 || r.hasFigure() || strings.HasPrefix(r.cells[0], "#")
	default: // as with a name at the left and a date at the right
		return filled > 1 && 2*filled <= used && r.cells[0] != "" && below == used && !next.hasFigure()
	}
}

// hasFigure reports whether a cell begins with a digit, as few names of columns do.
func (r row) hasFigure() bool {
	return slices.ContainsFunc(r.cells, func(cell string) bool { return cell != "" && cell[0]-'0' <= 9 })
}

func isPadded(header row, separator rune) bool {
	written, _ := newRows(bytes.NewReader(header.text), separator, false).next()
	return len(written.cells) > 1 && !slices.ContainsFunc(written.cells[1:], func(cell string) bool { return cell == strings.TrimSpace(cell) })
}

// namesOf gives each column a name of its own. One that the task mentions gets the task's spelling.
func (s *Source) namesOf(header row) []string {
	shape, mentioned := s.task.Settings.GetShape(), map[string]string{}
	paths := slices.Clone(shape.GetHashIgnore())
	for _, c := range shape.GetColumns() {
		paths = append(paths, c.GetFrom()...)
	}
	for _, path := range paths {
		if !slices.Contains(header.cells, path) {
			mentioned[column.Loose(path)] = path
		}
	}
	_, reach := header.filled()
	names, uses := make([]string, reach), map[string]int{}
	for i, cell := range header.cells[:reach] {
		name := cmp.Or(strings.Join(strings.Fields(cell), " "), "column_"+strconv.Itoa(i+1))
		if !slices.Contains(paths, name) {
			name = cmp.Or(mentioned[column.Loose(name)], name)
		}
		for names[i] = name; uses[names[i]] > 0; names[i] = name + "_" + strconv.Itoa(uses[name]) {
			uses[name]++
		}
		uses[names[i]]++
	}
	return names
}
