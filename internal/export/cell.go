package export

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"time"
	"unicode/utf16"

	"github.com/sluice/sluice/internal/dataset"
	"github.com/sluice/sluice/internal/timefmt"
)

// The styles of cells, by their places in styleSheet.
const (
	numberStyle  = ""
	headerStyle  = ` s="1"`
	textStyle    = ` s="2"`
	integerStyle = ` s="3"`
	moneyStyle   = ` s="4"`
	dateStyle    = ` s="5"`
	timeStyle    = ` s="6"`
)

// styleSheet gives text the format @, so that it stays text when a cell is edited.
const styleSheet = `<styleSheet xmlns="` + mainSpace + `">
<numFmts count="2"><numFmt numFmtId="164" formatCode="yyyy\-mm\-dd"/><numFmt numFmtId="165" formatCode="yyyy\-mm\-dd\ hh:mm:ss"/></numFmts>
<fonts count="2"><font><sz val="11"/><name val="Calibri"/></font><font><b/><sz val="11"/><name val="Calibri"/></font></fonts>
<fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>
<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>
<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>
<cellXfs count="7">
<xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/>
<xf numFmtId="49" fontId="1" fillId="0" borderId="0" xfId="0" applyNumberFormat="1" applyFont="1"/>
<xf numFmtId="49" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>
<xf numFmtId="1" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>
<xf numFmtId="4" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>
<xf numFmtId="164" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>
<xf numFmtId="165" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>
</cellXfs>
<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>
</styleSheet>`

// cellLength is the most UTF-16 units in a cell.
const cellLength = 32767

func tooLong(text []byte) bool {
	return len(text) > cellLength && len(utf16.Encode(bytes.Runes(text))) > cellLength
}

// appendCell completes a cell whose tag is open. What a spreadsheet cannot hold as its type goes as text.
func appendCell(dst []byte, t dataset.Type, text []byte) []byte {
	var serial [32]byte
	switch {
	case t == dataset.Boolean && text[0] == 't':
		return append(dst, ` t="b"><v>1</v></c>`...)
	case t == dataset.Boolean:
		return append(dst, ` t="b"><v>0</v></c>`...)
	case t == dataset.Integer && fitsNumber(text):
		return appendNumber(dst, integerStyle, text)
	case t == dataset.Money && fitsNumber(text):
		return appendNumber(dst, moneyStyle, text)
	case t == dataset.Number && fitsNumber(text):
		return appendNumber(dst, numberStyle, text)
	case t == dataset.Date || t == dataset.Time:
		if days, ok := appendSerial(serial[:0], text); ok && t == dataset.Date {
			return appendNumber(dst, dateStyle, days)
		} else if ok {
			return appendNumber(dst, timeStyle, days)
		}
	}
	return appendText(dst, textStyle, text)
}

func appendNumber(dst []byte, style string, digits []byte) []byte {
	return append(append(append(append(dst, style...), "><v>"...), digits...), "</v></c>"...)
}

// Days count from dayZero, but only from firstDay on, since Excel takes 1900 for a leap year.
var (
	dayZero  = time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
	firstDay = time.Date(1900, 3, 1, 0, 0, 0, 0, time.UTC)
)

// appendSerial appends a date, or a time on the clock of its own zone, as a number of days.
func appendSerial(dst, text []byte) ([]byte, bool) {
	stamp, err := timefmt.ParseISO(text)
	if err != nil || stamp.Clock().Before(firstDay) {
		return dst, false
	}
	const millisecondsPerDay = 24 * 60 * 60 * 1000
	return strconv.AppendFloat(dst, float64(stamp.Clock().UnixMilli()-dayZero.UnixMilli())/millisecondsPerDay, 'f', -1, 64), true
}

func appendText(dst []byte, style string, text []byte) []byte {
	dst = append(append(dst, style...), ` t="inlineStr"><is><t`...)
	if len(text) > 0 && (text[0] <= ' ' || text[len(text)-1] <= ' ') {
		dst = append(dst, ` xml:space="preserve"`...)
	}
	return append(appendEscaped(append(dst, '>'), text), "</t></is></c>"...)
}

var codeLike = regexp.MustCompile(`^_x[[:xdigit:]]{4}_`)

// appendEscaped writes text as XML. What XML cannot hold becomes a code such as
// _x0001_, so text that looks like one has its underscore coded.
func appendEscaped(dst, text []byte) []byte {
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '&', c == '<', c == '>', c == '"', c == '\r':
			dst = append(strconv.AppendInt(append(dst, "&#"...), int64(c), 10), ';')
		case c < ' ' && c != '\t' && c != '\n', c == '_' && bytes.HasPrefix(text[i:], []byte("_x")) && codeLike.Match(text[i:]):
			dst = fmt.Appendf(dst, "_x%04X_", c)
		case c == "\ufffe"[0] && (bytes.HasPrefix(text[i:], []byte("\ufffe")) || bytes.HasPrefix(text[i:], []byte("\uffff"))):
			dst = fmt.Appendf(dst, "_x%04X_", bytes.Runes(text[i : i+3])[0])
			i += 2
		default:
			dst = append(dst, c)
		}
	}
	return dst
}
