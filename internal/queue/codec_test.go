package queue

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/minio/minlz"
	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/internal/cell"
	"github.com/sluice/sluice/proto/sluicev1"
)

func FuzzDecode(f *testing.F) {
	f.Add(ok(encode(page("t", 0), nil)))
	f.Add([]byte{})
	f.Add([]byte("\x00\x00\x00\x05\xff\xff\xff\xff\x0f")) // it claims 4 GiB
	f.Fuzz(func(t *testing.T, body []byte) {
		var first, second sluicev1.Page
		if err := decode(body, &first, new(loan)); err != nil {
			if !errors.Is(err, errDamaged) {
				t.Fatal(err)
			}
			return
		}
		first.Received = nil
		must(t, decode(ok(encode(&first, nil)), &second, new(loan)))
		same(t, &second, &first)
	})
}

func TestAPageOfAnySizeComesBack(t *testing.T) {
	for _, size := range []int{0, 1, minlz.MaxBlockSize - 5, minlz.MaxBlockSize - 4, 3 * minlz.MaxBlockSize} {
		noise := make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
		for _, body := range [][]byte{noise, bytes.Repeat([]byte("a"), size)} {
			var got sluicev1.Page
			must(t, decode(ok(encode(&sluicev1.Page{Body: body}, nil)), &got, new(loan)))
			if !bytes.Equal(got.GetBody(), body) {
				t.Errorf("%d bytes came back as %d others", size, len(got.GetBody()))
			}
		}
	}
}

func TestABatchQuotesThePageThatItEncloses(t *testing.T) {
	received := ok(encode(&sluicev1.Page{Body: []byte(`[{"a":1},{"a":"\n"}]`)}, nil))
	want := &sluicev1.Batch{Rows: []*sluicev1.Row{
		{Quotes: 2, PayloadSize: 7, Text: []byte(`{"a":1}and a value`)},
		{Quotes: 10, PayloadSize: 10, Text: []byte(`{"a":"\n"}`)},
		{PayloadSize: 2, Text: []byte(`{}`)},
	}}
	var got sluicev1.Batch
	must(t, decode(ok(encode(dropQuotes(proto.CloneOf(want)), received)), &got, new(loan)))
	same(t, &got, want)

	want.Rows[1].Quotes = 20
	if err := decode(ok(encode(dropQuotes(want), received)), &got, new(loan)); !errors.Is(err, errDamaged) {
		t.Fatal(err)
	}
}

func TestABatchWhoseRowsCannotBeReadIsDamaged(t *testing.T) {
	row := func(field, start, size int) *sluicev1.Row {
		var cells cell.Cells
		cells.Add(field, cell.Number, start, size)
		return &sluicev1.Row{Text: []byte("123"), Cells: cells.Encoded}
	}
	parent := func(explodes ...*sluicev1.Row) *sluicev1.Row {
		p := row(0, 0, 3)
		for _, line := range explodes {
			p.Exploded = append(p.Exploded, &sluicev1.Rows{Rows: []*sluicev1.Row{line}})
		}
		return p
	}
	for name, c := range map[string]struct {
		row  *sluicev1.Row
		want error
	}{
		"sound":               {parent(row(1, 1, 2)), nil},
		"past the text":       {row(0, 1, 3), errDamaged},
		"before the text":     {row(0, -1, 2), errDamaged},
		"no such field":       {row(1, 0, 1), errDamaged},
		"cut off":             {&sluicev1.Row{Cells: []byte{2, 0}}, errDamaged},
		"a long payload":      {&sluicev1.Row{PayloadSize: 1}, errDamaged},
		"a line past its end": {parent(row(0, 0, 4)), errDamaged},
		"no such explode":     {parent(row(0, 0, 1), row(0, 0, 1)), errDamaged},
	} {
		batch := &sluicev1.Batch{Rows: []*sluicev1.Row{c.row}, Fields: []*sluicev1.Field{{}},
			ExplodedFields: []*sluicev1.Fields{{Fields: []*sluicev1.Field{{}, {}}}}}
		if err := decode(ok(encode(batch, nil)), new(sluicev1.Batch), new(loan)); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}
