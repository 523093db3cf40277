package queue

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/minio/minlz"
	"google.golang.org/protobuf/proto"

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
