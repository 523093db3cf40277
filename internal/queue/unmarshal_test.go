package queue

import (
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/proto/sluicev1"
)

func FuzzUnmarshalAgreesWithTheLibrary(f *testing.F) {
	plain := &sluicev1.Row{Position: 300, Hash: []byte("hash"), Text: []byte("{}"), PayloadSize: 2, Cells: []byte{1, 2, 3}, SourcePosition: []byte{4}}
	rare := &sluicev1.Row{Position: -1, Text: []byte("x"), Reject: "why", Exploded: []*sluicev1.Rows{{Rows: []*sluicev1.Row{plain}}}}
	f.Add(ok(proto.Marshal(&sluicev1.Batch{Count: 1, Rows: []*sluicev1.Row{plain, {}, rare}, Gone: true})))
	f.Add(ok(proto.Marshal(page("t", 0))))
	f.Add([]byte{batchRows<<3 | 2, 2, rowText<<3 | 2, 9}) // a row that is cut off
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, got := range []proto.Message{new(sluicev1.Page), new(sluicev1.Batch)} {
			want := proto.Clone(got)
			refusal := proto.Unmarshal(data, want)
			if err := unmarshal(data, got); (err == nil) != (refusal == nil) || err == nil && !proto.Equal(got, want) {
				t.Fatalf("got %v, %v; the library gives %v, %v", got, err, want, refusal)
			}
		}
	})
}
