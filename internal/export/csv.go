package export

import (
	"bytes"
	"io"

	"github.com/sluice/sluice/internal/dataset"
	"github.com/sluice/sluice/internal/decimal"
)

const (
	byteOrderMark = "\ufeff"
	// exactDigits is how many digits a spreadsheet's numbers keep, and shownDigits how many it shows without an exponent.
	exactDigits = 15
	shownDigits = 11
)

// newCSV writes as RFC 4180 does. NULL is nothing, and empty text is "".
// For a spreadsheet it begins with a byte-order mark and the labels, and guards each value.
func newCSV(w io.Writer, columns []dataset.Column, spreadsheet bool) *lines {
	l := &lines{w: w, broken: `"THE EXPORT FAILED HERE`}
	if spreadsheet {
		l.pending = []byte(byteOrderMark)
	}
	for _, c := range columns {
		if spreadsheet {
			l.pending = append(appendGuarded(l.pending, dataset.Text, []byte(c.Label)), ',')
		} else {
			l.pending = append(appendField(l.pending, "", []byte(c.Name), ""), ',')
		}
	}
	l.pending = endLine(l.pending)
	l.appendRow = func(dst []byte, values [][]byte) []byte {
		for i, text := range values {
			switch {
			case text == nil:
			case spreadsheet:
				dst = appendGuarded(dst, columns[i].Type, text)
			default:
				dst = appendField(dst, "", text, "")
			}
			dst = append(dst, ',')
		}
		return endLine(dst)
	}
	return l
}

// endLine replaces the last comma.
func endLine(dst []byte) []byte { return append(dst[:len(dst)-1], '\r', '\n') }

// appendGuarded keeps a spreadsheet from changing a value. An apostrophe before
// it stops a formula, and a tab after it stops a conversion to a number.
func appendGuarded(dst []byte, t dataset.Type, text []byte) []byte {
	switch {
	case t == dataset.Time && hasClock(text):
		return append(append(append(dst, text[:len("2006-01-02")]...), ' '), clockOf(text)...)
	case t.Numeric() && fitsNumber(text):
		return append(dst, text...)
	case startsFormula(text):
		return appendField(dst, "'", text, "")
	case t.Numeric() || t != dataset.Date && wouldConvert(text):
		return appendField(dst, "", text, "\t")
	}
	return appendField(dst, "", text, "")
}

// fitsNumber reports whether a spreadsheet holds a number exactly.
func fitsNumber(text []byte) bool {
	if len(text) > 0 && len(text) <= exactDigits && isDigit(text[len(text)-1]) && bytes.IndexByte(text, 'e') < 0 {
		return isDigit(text[0]) || text[0] == '-' && isDigit(text[1])
	}
	n, ok := decimal.Parse(text)
	return ok && n.High < 300 && n.Low > -300 && (n.High-n.Low <= exactDigits || n.Low < 0 && n.High <= exactDigits-roundedPlaces)
}

// roundedPlaces is how many decimal places must be left for a spreadsheet to round the rest, as of a third.
const roundedPlaces = 6

func startsFormula(text []byte) bool {
	if len(text) > 0 && (text[0] == '\t' || text[0] == '\r') {
		return true
	}
	switch text = bytes.TrimLeft(text, " \t\r\n"); {
	case len(text) == 0:
		return false
	case text[0] < 0x80:
		return text[0] == '=' || text[0] == '+' || text[0] == '-' || text[0] == '@'
	}
	return bytes.IndexAny(text[:min(len(text), len("＝"))], "＝＋－＠") == 0
}

// wouldConvert reports whether a spreadsheet would read text as a number or a
// date, and then show it otherwise: 007, 1E5, 3-4, 1.10 or a long id.
func wouldConvert(text []byte) bool {
	if len(text) == 0 || !isDigit(text[0]) && text[0] != '.' {
		return false
	}
	plain := len(text) <= shownDigits && (text[0] != '0' || len(text) == 1)
	for _, c := range text {
		switch c {
		case '.', ',', '-', '+', '/', ':', '%', ' ', 'e', 'E':
			plain = false
		default:
			if !isDigit(c) {
				return false
			}
		}
	}
	return !plain
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// hasClock reports whether a time is of the years 1 to 9999, so that clockOf can read it.
func hasClock(text []byte) bool {
	return len(text) > len("2006-01-02T15:04:05") && text[len("2006-01-02")] == 'T' && isDigit(text[len(text)-1])
}

// clockOf returns the time of day, without the offset.
func clockOf(text []byte) []byte {
	end := len("2006-01-02T15:04:05")
	for text[end] != '+' && text[end] != '-' {
		end++
	}
	return text[len("2006-01-02T"):end]
}

// quoted are the bytes that a bare field must not hold. Some spreadsheets also
// split at a semicolon or a tab, which could begin a formula in the next cell.
var quoted = [256]bool{',': true, '"': true, '\r': true, '\n': true, ';': true, '\t': true}

func appendField(dst []byte, before string, text []byte, after string) []byte {
	bare := len(text) > 0 && after == ""
	for _, c := range text {
		if quoted[c] {
			bare = false
			break
		}
	}
	if bare {
		return append(append(dst, before...), text...)
	}
	dst = append(append(dst, '"'), before...)
	for part := range bytes.SplitAfterSeq(text, []byte(`"`)) {
		if dst = append(dst, part...); bytes.HasSuffix(part, []byte(`"`)) {
			dst = append(dst, '"')
		}
	}
	return append(append(dst, after...), '"')
}
