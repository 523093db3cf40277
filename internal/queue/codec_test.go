package queue

import (
	"errors"
	"testing"

	"github.com/sluice/sluice/proto/sluicev1"
)

func FuzzDecode(f *testing.F) {
	f.Add(ok(encode(page("t", 0))).bytes)
	f.Add([]byte{})
	f.Add([]byte("\xff\xff\xff\xff\x0f")) // it claims 4 GiB
	f.Fuzz(func(t *testing.T, body []byte) {
		var first, second sluicev1.Page
		if err := decode(body, &first); err != nil {
			if !errors.Is(err, errDamaged) {
				t.Fatal(err)
			}
			return
		}
		must(t, decode(ok(encode(&first)).bytes, &second))
		same(t, &second, &first)
	})
}
