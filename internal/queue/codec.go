package queue

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"

	"github.com/klauspost/compress/s2"
	"github.com/minio/minlz"
	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/internal/cell"
	"github.com/sluice/sluice/proto/sluicev1"
)

const (
	// format is the version of a message: its headers, and its body. That is four
	// bytes of length, so many of protobuf compressed as one block, and any
	// enclosure. Raise it for a change that an older process would misread.
	format       = 1
	headerFormat = "Sluice-Format"

	lengthSize = 4
	// maxMessage bounds a page or a batch before compression.
	maxMessage = 1 << 30
)

var (
	errNewerFormat = errors.New("a newer Sluice wrote it")
	errDamaged     = errors.New("the message is damaged")
)

// encode returns a message's body, which is the same for equal messages. It is from buffers.
func encode(message proto.Message, enclosure []byte) ([]byte, error) {
	size := proto.Size(message)
	if size > maxMessage {
		return nil, fmt.Errorf("it takes %d bytes, over the limit of 1 GiB", size)
	}
	plain := buffers.Take(size)
	defer buffers.Give(plain)
	marshalled, err := proto.MarshalOptions{Deterministic: true, UseCachedSize: true}.MarshalAppend(plain, message)
	if err != nil {
		return nil, err
	}
	body := buffers.Take(lengthSize + s2.MaxEncodedLen(size) + len(enclosure))
	block, err := compress(body[lengthSize:cap(body)], marshalled)
	if err != nil {
		return nil, err
	}
	body = binary.BigEndian.AppendUint32(body, uint32(len(block)))
	return append(body[:lengthSize+len(block)], enclosure...), nil
}

// compress writes MinLZ, or S2 past the size of its largest block. MinLZ's decoder reads both.
func compress(dst, plain []byte) ([]byte, error) {
	if len(plain) > minlz.MaxBlockSize {
		return s2.Encode(dst, plain), nil
	}
	return minlz.Encode(dst, plain, minlz.LevelSuperFast)
}

// decode fills message, which may point into body and into what it borrows.
func decode(body []byte, message proto.Message, memory *loan) error {
	if len(body) < lengthSize || int64(binary.BigEndian.Uint32(body)) > int64(len(body)-lengthSize) {
		return fmt.Errorf("%w: it is cut off", errDamaged)
	}
	end := lengthSize + int(binary.BigEndian.Uint32(body))
	size, err := minlz.DecodedLen(body[lengthSize:end])
	if err != nil || size > maxMessage {
		return fmt.Errorf("%w: its length cannot be right", errDamaged)
	}
	marshalled, err := minlz.Decode(memory.take(size), body[lengthSize:end])
	if err == nil {
		err = unmarshal(marshalled, message)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errDamaged, err)
	}
	switch m := message.(type) {
	case *sluicev1.Page:
		m.Received = body
	case *sluicev1.Batch:
		if end < len(body) {
			if err := restoreQuotes(m, body[end:], memory); err != nil {
				return err
			}
		}
		if !sound(m.GetRows(), m.GetFields(), m.GetExplodedFields()) {
			return fmt.Errorf("%w: a value lies outside its row", errDamaged)
		}
	}
	return nil
}

// sound reports whether rows and their lines can be read. One that cannot would stop every loader in turn.
func sound(rows []*sluicev1.Row, fields []*sluicev1.Field, exploded []*sluicev1.Fields) bool {
	for _, row := range rows {
		if !cell.Sound(row, len(fields)) || len(row.GetExploded()) > len(exploded) {
			return false
		}
		for i, lines := range row.GetExploded() {
			if !sound(lines.GetRows(), exploded[i].GetFields(), nil) {
				return false
			}
		}
	}
	return true
}

func checkFormat(header nats.Header) error {
	version, err := strconv.Atoi(header.Get(headerFormat))
	switch {
	case err != nil || version < 1:
		return fmt.Errorf("%w: it has no format version", errDamaged)
	case version > format:
		return fmt.Errorf("%w, in format %d. Upgrade this process", errNewerFormat, version)
	}
	return nil
}
