package export

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zip"
	"github.com/mattn/go-runewidth"

	"github.com/sluice/sluice/internal/dataset"
)

// sheetRows is the most rows that a sheet has, with its header.
const sheetRows = 1 << 20

// workbook encodes xlsx. It streams each sheet into the archive, with its text
// inline, and lists the sheets last. The libraries keep either the text or the archive in memory.
type workbook struct {
	archive *zip.Writer
	title   string
	columns []dataset.Column
	// letters name the columns: A, B and so on.
	letters   []string
	sheetRows int

	sheets, rows int
	sheet        io.Writer
	pending      []byte
}

func newWorkbook(w io.Writer, title string, columns []dataset.Column) *workbook {
	b := &workbook{archive: zip.NewWriter(w), title: title, columns: columns, sheetRows: sheetRows}
	b.archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, 2) })
	for i := range columns {
		letters := ""
		for n := i + 1; n > 0; n = (n - 1) / 26 {
			letters = string(rune('A'+(n-1)%26)) + letters
		}
		b.letters = append(b.letters, letters)
	}
	return b
}

func (b *workbook) row(values [][]byte) error {
	if b.sheets == 0 || b.rows == b.sheetRows {
		if err := b.beginSheet(values); err != nil {
			return err
		}
	}
	for i, text := range values {
		if tooLong(text) {
			return dataset.Errorf(dataset.ErrBadQuery,
				"a value of %s is longer than the %d characters that an xlsx cell holds. Use another format", b.columns[i].Name, cellLength)
		}
	}
	b.appendRow(values, func(dst []byte, i int) []byte { return appendCell(dst, b.columns[i].Type, values[i]) })
	if len(b.pending) < chunkSize {
		return nil
	}
	return b.flush()
}

func (b *workbook) appendRow(values [][]byte, appendCell func(dst []byte, i int) []byte) {
	b.rows++
	number := strconv.Itoa(b.rows)
	b.pending = append(append(append(b.pending, `<row r="`...), number...), `">`...)
	for i, text := range values {
		if text != nil {
			b.pending = append(append(append(append(b.pending, `<c r="`...), b.letters[i]...), number...), '"')
			b.pending = appendCell(b.pending, i)
		}
	}
	b.pending = append(b.pending, "</row>"...)
}

func (b *workbook) flush() error {
	_, err := b.sheet.Write(b.pending)
	b.pending = b.pending[:0]
	return err
}

// beginSheet sizes the columns by their labels and the first row.
func (b *workbook) beginSheet(first [][]byte) (err error) {
	if err := b.endSheet(); err != nil {
		return err
	}
	b.sheets, b.rows = b.sheets+1, 0
	if b.sheet, err = b.archive.Create(fmt.Sprintf("xl/worksheets/sheet%d.xml", b.sheets)); err != nil {
		return err
	}
	b.pending = append(b.pending, xmlHead+`<worksheet xmlns="`+mainSpace+`"><sheetViews><sheetView workbookViewId="0">`+
		`<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews><cols>`...)
	labels := make([][]byte, len(b.columns))
	for i, c := range b.columns {
		labels[i] = []byte(c.Label)
		width := max(leastWidths[c.Type], runewidth.StringWidth(c.Label), runewidth.StringWidth(string(first[i])))
		b.pending = fmt.Appendf(b.pending, `<col min="%d" max="%[1]d" width="%d" customWidth="1"/>`, i+1, min(max(width, 10)+2, 60))
	}
	b.pending = append(b.pending, "</cols><sheetData>"...)
	b.appendRow(labels, func(dst []byte, i int) []byte { return appendText(dst, headerStyle, labels[i]) })
	return nil
}

// leastWidths leave room for the values that a narrow column shows as ####.
var leastWidths = map[dataset.Type]int{dataset.Time: 19, dataset.Money: 14, dataset.Integer: 12}

func (b *workbook) endSheet() error {
	if b.sheets == 0 {
		return nil
	}
	b.pending = append(b.pending, "</sheetData></worksheet>"...)
	return b.flush()
}

// spoil has nothing to do: an archive cannot be opened without its end.
func (*workbook) spoil() {}

const (
	xmlHead       = `<?xml version="1.0" encoding="UTF-8" standalone="yes"?>` + "\n"
	mainSpace     = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
	packageSpace  = "http://schemas.openxmlformats.org/package/2006/"
	relationSpace = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
	partType      = "application/vnd.openxmlformats-officedocument.spreadsheetml."
)

func (b *workbook) finish() error {
	if b.sheets == 0 {
		if err := b.beginSheet(make([][]byte, len(b.columns))); err != nil {
			return err
		}
	}
	if err := b.endSheet(); err != nil {
		return err
	}
	relation := func(id, kind, target string) string {
		return fmt.Sprintf(`<Relationship Id="%s" Type="%s/%s" Target="%s"/>`, id, relationSpace, kind, target)
	}
	override := func(part, kind string) string {
		return fmt.Sprintf(`<Override PartName="/xl/%s.xml" ContentType="%s%s+xml"/>`, part, partType, kind)
	}
	sheets, relations, types := "", relation("styles", "styles", "styles.xml"), override("workbook", "sheet.main")+override("styles", "styles")
	for n := 1; n <= b.sheets; n++ {
		sheets += fmt.Sprintf(`<sheet name="%s" sheetId="%d" r:id="sheet%[2]d"/>`, appendEscaped(nil, []byte(sheetName(b.title, n))), n)
		relations += relation(fmt.Sprint("sheet", n), "worksheet", fmt.Sprintf("worksheets/sheet%d.xml", n))
		types += override(fmt.Sprint("worksheets/sheet", n), "worksheet")
	}
	const relationships = `<Relationships xmlns="` + packageSpace + `relationships">`
	for _, part := range [][2]string{
		{"xl/styles.xml", styleSheet},
		{"xl/workbook.xml", `<workbook xmlns="` + mainSpace + `" xmlns:r="` + relationSpace + `"><bookViews><workbookView/></bookViews><sheets>` + sheets + `</sheets></workbook>`},
		{"xl/_rels/workbook.xml.rels", relationships + relations + `</Relationships>`},
		{"_rels/.rels", relationships + relation("workbook", "officeDocument", "xl/workbook.xml") + `</Relationships>`},
		{"[Content_Types].xml", `<Types xmlns="` + packageSpace + `content-types">` +
			`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>` +
			`<Default Extension="xml" ContentType="application/xml"/>` + types + `</Types>`},
	} {
		w, err := b.archive.Create(part[0])
		if err == nil {
			_, err = io.WriteString(w, xmlHead+part[1])
		}
		if err != nil {
			return err
		}
	}
	return b.archive.Close()
}

// sheetName keeps to what Excel takes: 31 UTF-16 units, and none of some signs.
func sheetName(title string, n int) string {
	name := []rune(strings.Map(func(r rune) rune {
		if r < ' ' || strings.ContainsRune(`\/?*[]:'`, r) {
			return ' '
		}
		return r
	}, title))
	for name = name[:min(len(name), 26)]; len(utf16.Encode(name)) > 26; {
		name = name[:len(name)-1]
	}
	trimmed := strings.TrimSpace(string(name))
	if n == 1 && trimmed != "" && !strings.EqualFold(trimmed, "history") { // which is reserved
		return trimmed
	}
	return strings.TrimSpace(trimmed + " " + strconv.Itoa(n))
}
