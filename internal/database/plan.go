package database

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/source"
)

// maxLots is far above real use: a billion rows in lots of 10,000.
const maxLots = 100_000

// lot is the rows of a window whose chunk column lies in [From, To). The first
// has no From and also takes the NULLs, and the last has no To, so that every
// row is in one, however the table changes once they are planned.
type lot struct {
	From *string `json:"from,omitempty"`
	To   *string `json:"to,omitempty"`

	since, until time.Time
}

func lotOf(segment source.Segment) (l lot, err error) {
	if len(segment.Data) > 0 {
		err = json.Unmarshal(segment.Data, &l)
	}
	l.since, l.until = segment.From, segment.To
	return l, err
}

// Plan cuts each window into lots of about as many rows as chunk says. It goes
// by the values that there are, so that gaps between them make no empty lots.
func (t *Table) Plan(ctx context.Context, f source.Facts) (p source.Plan, err error) {
	if len(f.Segments) == 0 {
		return p, nil
	}
	err = t.retrying(ctx, func(server server) error {
		p.Segments = nil
		return t.inSnapshot(ctx, server, f.Segments[0].Now, func(ctx context.Context, v view) error {
			for i, window := range f.Segments {
				if i == 0 {
					window.From = v.earliestAlike(window.From)
				}
				spans, err := v.cut(ctx, window, maxLots-len(p.Segments))
				if err != nil {
					return err
				}
				p.Segments = append(p.Segments, v.segments(window, spans)...)
			}
			return nil
		})
	})
	return p, err
}

// span is the first and last value of the chunk column in a lot, as it was planned.
type span struct{ first, last []byte }

// cut walks the chunk column in the source's own order, which an index usually has ready.
func (v view) cut(ctx context.Context, window source.Segment, most int) (spans []span, err error) {
	if v.chunk.name == "" {
		return nil, nil
	}
	name := v.server.quote(v.chunk.name)
	list, grouping := name, ""
	if v.chunk.kind == kindText { // only the source knows whether a equals A
		list, grouping = name+", count(*)", " group by "+name
	}
	q := v.query(list, lot{since: window.From, until: window.To})
	q.sql += grouping + " order by " + name
	c := cutter{size: v.task.Database.ChunkSize, raw: v.chunk.kind == kindBytes}
	err = v.scan(ctx, q, func(row [][]byte) error {
		rows := 1
		if len(row) > 1 {
			rows, _ = strconv.Atoi(string(row[1]))
		}
		if c.see(row[0], rows); len(c.spans) > most {
			return mistake{fmt.Errorf("the run would have more than %d lots. Give chunk a larger size", maxLots)}
		}
		return nil
	})
	return c.spans, err
}

// cutter makes spans of sorted values. Equal values stay together.
type cutter struct {
	size int
	// raw values are bytes, and any other must be text to be a bound.
	raw   bool
	spans []span
	rows  int // in the last span
}

func (c *cutter) see(value []byte, rows int) {
	if value == nil {
		return
	}
	if len(c.spans) == 0 || c.rows >= c.size && c.mayStart(value) {
		c.spans, c.rows = append(c.spans, span{first: bytes.Clone(value)}), 0
	}
	open := &c.spans[len(c.spans)-1]
	open.last, c.rows = append(open.last[:0], value...), c.rows+rows
}

func (c *cutter) mayStart(value []byte) bool {
	return !bytes.Equal(value, c.spans[len(c.spans)-1].last) && (c.raw || utf8.Valid(value) && bytes.IndexByte(value, 0) < 0)
}

// segments names a window's lots. One with no values to cut is a single lot.
func (s *selection) segments(window source.Segment, spans []span) []source.Segment {
	prefix := s.from.name
	if s.time.name != "" {
		prefix = window.From.In(s.task.Zone).Format(time.RFC3339) + "/" + window.To.In(s.task.Zone).Format(time.RFC3339)
	}
	if window.Lot = prefix; len(spans) == 0 {
		return []source.Segment{window}
	}
	segments := make([]source.Segment, len(spans))
	for i, span := range spans {
		var l lot
		if i > 0 {
			l.From = new(s.bound(span.first))
		}
		if i+1 < len(spans) {
			l.To = new(s.bound(spans[i+1].first))
		}
		window.Lot = fmt.Sprintf("%s %s %.40s..%.40s", prefix, s.chunk.name, s.bound(span.first), s.bound(span.last))
		window.Data, _ = json.Marshal(l) // strings cannot fail
		segments[i] = window
	}
	return segments
}

// bound spells a value of the chunk column as text that PostgreSQL can store.
func (s *selection) bound(value []byte) string {
	if s.chunk.kind == kindBytes {
		return hex.EncodeToString(value)
	}
	return string(bytes.ToValidUTF8(bytes.ReplaceAll(value, []byte{0}, []byte("\uFFFD")), []byte("\uFFFD")))
}
