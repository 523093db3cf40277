package export

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice/sluice/internal/dataset"
)

// readWorkbook returns each sheet's cells as "place type value", by the sheet's name.
func readWorkbook(t *testing.T, content []byte) map[string][]string {
	archive, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	check(t, err)
	read := func(name string, into any) {
		part, err := fs.ReadFile(archive, name)
		check(t, err)
		check(t, xml.Unmarshal(part, into))
	}
	for _, part := range archive.File {
		read(part.Name, &struct{}{})
	}
	var book struct {
		Sheets []struct {
			Name string `xml:"name,attr"`
		} `xml:"sheets>sheet"`
	}
	read("xl/workbook.xml", &book)
	sheets := map[string][]string{}
	for i, s := range book.Sheets {
		var sheet struct {
			Cells []struct {
				Place  string `xml:"r,attr"`
				Type   string `xml:"t,attr"`
				Number string `xml:"v"`
				Text   string `xml:"is>t"`
			} `xml:"sheetData>row>c"`
		}
		read(fmt.Sprintf("xl/worksheets/sheet%d.xml", i+1), &sheet)
		for _, c := range sheet.Cells {
			sheets[s.Name] = append(sheets[s.Name], c.Place+" "+c.Type+" "+c.Number+c.Text)
		}
	}
	return sheets
}

func TestACellHasItsTypeOrIsText(t *testing.T) {
	for kind, cases := range map[dataset.Type]map[string]string{
		dataset.Text:    {"=1+1": "inlineStr =1+1", "<广告> & \r\n": "inlineStr <广告> & \r\n", "\x01\uffff_x0041_": "inlineStr _x0001__xFFFF__x005F_x0041_"},
		dataset.ID:      {"2790000000000000001": "inlineStr 2790000000000000001"},
		dataset.Integer: {"-5": " -5", "9007199254740993": "inlineStr 9007199254740993"},
		dataset.Money:   {"12.50": " 12.50", "NaN": "inlineStr NaN"},
		dataset.Boolean: {"true": "b 1", "false": "b 0"},
		dataset.Date:    {"2025-01-31": " 45688", "1900-02-28": "inlineStr 1900-02-28"},
		dataset.Time:    {"2025-01-31T06:00:00+08:00": " 45688.25", "infinity": "inlineStr infinity"},
	} {
		for text, want := range cases {
			var out bytes.Buffer
			b := newWorkbook(&out, "s", []dataset.Column{{Label: "a"}, {Label: "b", Type: kind}})
			check(t, b.row([][]byte{nil, []byte(text)}))
			check(t, b.finish())
			if got := readWorkbook(t, out.Bytes())["s"][2:]; !cmp.Equal(got, []string{"B2 " + want}) {
				t.Errorf("the %s %q gives %q, want %q", kind, text, got, want)
			}
		}
	}
}

func TestAFullSheetGoesOnInANewOne(t *testing.T) {
	const header = "A1 inlineStr n"
	for rows, want := range map[int]map[string][]string{
		0: {"In & out": {header}},
		2: {"In & out": {header, "A2  0", "A3  1"}},
		3: {"In & out": {header, "A2  0", "A3  1"}, "In & out 2": {header, "A2  2"}},
	} {
		var out bytes.Buffer
		b := newWorkbook(&out, "In &/out?", []dataset.Column{{Label: "n", Type: dataset.Integer}})
		b.sheetRows = 3
		for n := range rows {
			check(t, b.row([][]byte{fmt.Append(nil, n)}))
		}
		check(t, b.finish())
		if diff := cmp.Diff(want, readWorkbook(t, out.Bytes())); diff != "" {
			t.Errorf("%d rows (-want +got):\n%s", rows, diff)
		}
	}
}

func TestTextTooLongForACellIsNotCut(t *testing.T) {
	b := newWorkbook(io.Discard, "s", []dataset.Column{{Name: "note"}})
	check(t, b.row([][]byte{bytes.Repeat([]byte("广"), cellLength)}))
	if err := b.row([][]byte{bytes.Repeat([]byte("x"), cellLength+1)}); err == nil || !strings.Contains(err.Error(), "a value of note") {
		t.Errorf("got %v", err)
	}
}
