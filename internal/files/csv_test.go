package files

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
)

func TestACSVAsPeopleSaveItGivesTheSameRecords(t *testing.T) {
	const (
		rows  = "007,1234.50,\"卡货, B3\"\n008,2.5,\n"
		clean = "ticket,price,note\n" + rows
		semis = "ticket;price;note\n007;1234.50;卡货, B3\n008;2.5;\n"
	)
	gbk, _ := simplifiedchinese.GBK.NewEncoder().String(clean)
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(semis, ";", "\t"))
	for name, c := range map[string]struct{ text, keys string }{
		"clean":               {text: clean},
		"zipped":              {text: zipped(clean)},
		"byte-order mark":     {text: byteOrderMark + strings.ReplaceAll(clean, "\n", "\r\n")},
		"bare returns":        {text: strings.ReplaceAll(clean, "\n", "\r")},
		"doubled returns":     {text: strings.ReplaceAll(clean, "\n", "\r\r\n")},
		"no last line break":  {text: strings.TrimSpace(clean)},
		"semicolons":          {text: semis},
		"tabs":                {text: strings.ReplaceAll(semis, ";", "\t")},
		"bars":                {text: strings.ReplaceAll(semis, ";", "|")},
		"a named separator":   {text: strings.ReplaceAll(semis, ";", "^"), keys: ", separator: ^"},
		"sep=":                {text: "sep=;\r\n" + semis},
		"a title":             {text: "Refills\n" + clean},
		"a padded title":      {text: "Refills, June;;\n;;\n" + semis},
		"notes":               {text: "Refills\nMade:,2025-06-01\n# by,hand\nBy,Lee\n\n" + clean},
		"a named header":      {text: "a,b,c\n" + clean, keys: ", header: 2"},
		"no header":           {text: rows, keys: ", header: [ticket, price, note]"},
		"empty rows":          {text: "\n\n" + strings.ReplaceAll(clean, "\n", "\n,,\n \n\n")},
		"a repeated header":   {text: strings.Replace(clean, "008", "ticket,price,note\n008", 1)},
		"trailing separators": {text: strings.ReplaceAll(clean, "\n", ",,\n")},
		"padding":             {text: "ticket, price, note\n007, 1234.50, \"卡货, B3\"\n008 , 2.5, \n"},
		"all quoted":          {text: `"ticket","price","note"` + "\n" + `"007","1234.50","卡货, B3"` + "\n" + `"008","2.5",""` + "\n"},
		"decimal commas":      {text: "ticket;price;note\n007;1.234,50;卡货, B3\n008;2,5;\n"},
		"thousands":           {text: strings.Replace(clean, "1234.50", `"1,234.50"`, 1)},
		"capitals":            {text: strings.Replace(clean, "price", " PRICE", 1), keys: ", columns: {cost: {from: price}}"},
		"GBK":                 {text: gbk, keys: ", encoding: gbk"},
		"UTF-16":              {text: wide},
		"UTF-8 among GBK":     {text: byteOrderMark + clean, keys: ", encoding: gbk"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t, anyTable+c.keys)
			f.write("a.csv", c.text)
			f.run().gives(`{"ticket":"007","price":"1234.50","note":"卡货, B3"}`, `{"ticket":"008","price":"2.5","note":null}`).quietly()
		})
	}
}

func TestOddCSVCells(t *testing.T) {
	for _, c := range []struct {
		text, keys string
		want       []string
	}{
		{text: ",a,a,a_2\n0,1,2,3\n", want: []string{`{"column_1":"0","a":"1","a_2":"2","a_2_2":"3"}`}},
		{text: "a,b\n5\" pipe,\"x,y\"\n", want: []string{`{"a":"5\" pipe","b":"x,y"}`}},
		{text: "a,b\n1,\"x\r\n\"\"y\"\"\"\n", want: []string{`{"a":"1","b":"x\n\"y\""}`}},
		{text: "a\tb\n\"Big\" box\t1\n", want: []string{`{"a":"\"Big\" box","b":"1"}`}},
		{text: "name\nAnn\nBo; Cy\n", want: []string{`{"name":"Ann"}`, `{"name":"Bo; Cy"}`}},
		{text: "a,b,c\n1,2\n", want: []string{`{"a":"1","b":"2","c":null}`}},
		{text: "a,b,c\nTotal,,1\nx,y,2\nTotal,,3\n\n", want: []string{`{"a":"Total","b":null,"c":"1"}`, `{"a":"x","b":"y","c":"2"}`,
			"a.csv:4: the row looks like a total, not a record"}},
		{text: "a,b\n 1, x \n", want: []string{`{"a":"1","b":" x "}`}},
		{text: "a;b\n1,234;1.234\n", keys: ", decimal_mark: comma", want: []string{`{"a":"1.234","b":"1234"}`}},
		{text: "a;b\n1,234;1.234\n", keys: ", decimal_mark: point", want: []string{`{"a":"1234","b":"1.234"}`}},
		{text: "a,b\r1,\"x\ny\"\r", want: []string{`{"a":"1","b":"x\ny"}`}},
		{text: "Refills,,,Made 2025-06-01\na,b,c,d\n1,2,3,4\n", want: []string{`{"a":"1","b":"2","c":"3","d":"4"}`}},
		{text: "Refills,,\na,b,c\n1,,\n2,,\n3,,\n", want: []string{`{"a":"1","b":null,"c":null}`, `{"a":"2","b":null,"c":null}`, `{"a":"3","b":null,"c":null}`}},
		{text: "a,,,d\n1,x,y,z\n", want: []string{`{"a":"1","column_2":"x","column_3":"y","d":"z"}`}},
		{text: "a,b\nx,1.200\n", want: []string{`{"a":"x","b":"1.200"}`}},
		{text: "a;b\n0.5;1.200\n", want: []string{`{"a":"0.5","b":"1.200"}`}},
		{text: "a;b\nn/a;x\n1.200;y\n3,5;z\n", keys: ", columns: {a: {type: numeric}}",
			want: []string{`{"a":"n/a","b":"x"}`, `{"a":"1200","b":"y"}`, `{"a":"3.5","b":"z"}`}},
		{text: "a;b\n1,5;\n" + strings.Repeat("\n", sampleSize) + "2;1.200\n", want: []string{`{"a":"1.5","b":null}`, `{"a":"2","b":"1200"}`}},
		{text: "a;b\n1,2;3,5\n", keys: ", columns: {a: {type: text}}", want: []string{`{"a":"1,2","b":"3.5"}`}},
		{text: "a,b\n1,2\n1,2,3\n\"x\"y,2\n3,4\n5,6\nTotal: 3\n", want: []string{`{"a":"1","b":"2"}`,
			"a.csv:3: the row has 3 cells, and the header 2; a cell that holds the separator needs quotes",
			"a.csv:4: a quote in the row is not closed, or is followed by more text",
			`{"a":"3","b":"4"}`, `{"a":"5","b":"6"}`, "a.csv:7: the row has 1 of the header's 2 cells"}},
	} {
		f := newFolder(t, anyTable+c.keys)
		f.write("a.csv", c.text)
		f.run().gives(c.want...)
	}
}

func TestALastRowThatMayBeATotalIsNamed(t *testing.T) {
	f := newFolder(t, anyTable)
	f.write("a.csv", "a,b\nx,1\nTotal,1\n")
	f.run().gives(`{"a":"x","b":"1"}`, `{"a":"Total","b":"1"}`).says("line 3 of a.csv may be a total")
}

func TestACSVThatCannotBeToldNamesTheKeyToSet(t *testing.T) {
	for text, message := range map[string]string{
		"a,b\n5\" pipe,\"x\ny\"\n":                            "line 2 has both a stray quote and one that stays open",
		"a,b;c\n1,2;3\n":                                      "Say which with separator",
		"a;b\nx;1,234\n":                                      `line 2 has "1,234" under b, where the comma may mark decimals or thousands. Set decimal_mark`,
		"a;b\nx;1.234\n":                                      `line 2 has "1.234" under b, where the point may mark decimals or thousands. Set decimal_mark`,
		"a;b;c\n1.5;2,5;1,234\n":                              `line 2 has "1,234" under c`,
		"By,Lee\nid,a,b\n1,2,3\n":                             "line 1 names 2 columns, but most rows below it have more. Give header",
		"sku,2024,\nA,1,\nB,2,remark\nC,3,\n":                 "on line 1 or on line 3. Give header",
		"id,a,b,\n\n1,x,5,\n2,y,6,remark\n3,z,7,\n":           "on line 1 or on line 4",
		"name,city,\n\nAnn,Rome,remark\nBo,Oslo,\nCy,Bern,\n": "on line 1 or on line 3",
		"id,\n1,\n2,remark\n3,\n":                             "on line 1 or on line 3",
		"a,b\n1,\xbf\xa8\n":                                   "line 2 is not UTF-8. Set encoding",
		"a\x00,\x00b\x00\n\x00":                               "line 1 is not UTF-8. Set encoding",
		"a,b\n1,\"open\n2,x\n3,y\n":                           "the quote that opens on line 2 is not closed",
		"a,b\n1,\"" + strings.Repeat("x\n", 9<<20):            "the row after line 1 is longer than the limit of 16 MiB",
	} {
		f := newFolder(t, anyTable)
		f.write("a.csv", text)
		f.run().gives().says("read a.csv: ").says(message)
	}
}
