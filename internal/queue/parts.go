package queue

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"
)

// headerSplit marks a message whose body was too large for NATS. The body is
// then in parts, on a subject of RAW that no consumer reads, and the message
// holds a manifest in its place.
const headerSplit = "Sluice-Split"

var errPartsGone = errors.New("some of its parts are no longer kept")

type manifest struct {
	Parts    []uint64 `json:"parts"` // sequences in RAW, in order
	Checksum uint32   `json:"crc32"`
}

// splitter stores one body's parts. It picks up where a failed try stopped,
// unless the link has changed, when the parts may have been wiped.
type splitter struct {
	queue    *Queue
	id       string
	body     []byte
	link     *link
	manifest manifest
	stored   int // bytes
}

// store returns the manifest, once RAW holds every part.
func (s *splitter) store(ctx context.Context, l *link, partSize int) ([]byte, error) {
	if s.link != l {
		s.link, s.stored, s.manifest = l, 0, manifest{Checksum: crc32.ChecksumIEEE(s.body)}
	}
	for s.stored < len(s.body) {
		end := min(s.stored+partSize, len(s.body))
		part := &nats.Msg{Subject: s.queue.names.parts, Data: s.body[s.stored:end]}
		id := fmt.Sprintf("%s/%08x/%d-%d", s.id, s.manifest.Checksum, s.stored, end)
		sequence, err := s.queue.store(ctx, part, id)
		if err != nil {
			return nil, err
		}
		s.stored, s.manifest.Parts = end, append(s.manifest.Parts, sequence)
	}
	return json.Marshal(s.manifest)
}

// unpack decodes a stored message, and returns the sequences of its parts. An
// error that is not permanent comes from NATS.
func (q *Queue) unpack(ctx context.Context, l *link, header nats.Header, body []byte, into proto.Message, memory *loan) (parts []uint64, err error) {
	if err := checkFormat(header); err != nil {
		return nil, permanent{err}
	}
	var split manifest
	if header.Get(headerSplit) != "" {
		if err := json.Unmarshal(body, &split); err != nil {
			return nil, permanent{fmt.Errorf("%w: %w", errDamaged, err)}
		}
		if body, err = q.join(ctx, l, split); err != nil {
			return nil, err
		}
	}
	if err := decode(body, into, memory); err != nil {
		return nil, permanent{err}
	}
	return split.Parts, nil
}

func (q *Queue) join(ctx context.Context, l *link, split manifest) ([]byte, error) {
	parts, size := make([][]byte, len(split.Parts)), 0
	for i, sequence := range split.Parts {
		part, err := l.raw.GetMsg(ctx, sequence)
		if errors.Is(err, jetstream.ErrMsgNotFound) || err == nil && part.Subject != q.names.parts {
			return nil, permanent{errPartsGone}
		}
		if err != nil {
			return nil, fmt.Errorf("read part %d: %w", i, err)
		}
		if size += len(part.Data); size > 2*maxMessage {
			return nil, permanent{fmt.Errorf("%w: it has too many parts", errDamaged)}
		}
		parts[i] = part.Data
	}
	body := bytes.Join(parts, nil)
	if crc32.ChecksumIEEE(body) != split.Checksum {
		return nil, permanent{errPartsGone} // the sequences hold another message's parts
	}
	return body, nil
}
