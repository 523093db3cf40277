package queue

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"
)

const (
	// format is the version of a message: its headers, and a body of protobuf
	// compressed as one s2 block. Raise it for a change that an older process
	// would misread.
	format       = 1
	headerFormat = "Sluice-Format"

	// maxMessage bounds a page or a batch before compression.
	maxMessage = 1 << 30
)

var (
	errNewerFormat = errors.New("a newer Sluice wrote it")
	errDamaged     = errors.New("the message is damaged")
)

// encode returns a message's body, which is the same for equal messages.
func encode(message proto.Message) (*buffer, error) {
	size := proto.Size(message)
	if size > maxMessage {
		return nil, fmt.Errorf("it takes %d bytes, over the limit of 1 GiB", size)
	}
	plain := newBuffer(size)
	defer plain.free()
	marshalled, err := proto.MarshalOptions{Deterministic: true, UseCachedSize: true}.MarshalAppend(plain.bytes[:0], message)
	if err != nil {
		return nil, err
	}
	body := newBuffer(s2.MaxEncodedLen(size))
	body.bytes = s2.Encode(body.bytes, marshalled)
	return body, nil
}

// decode fills message, which keeps no reference to body.
func decode(body []byte, message proto.Message) error {
	size, err := s2.DecodedLen(body)
	if err != nil || size > maxMessage {
		return fmt.Errorf("%w: its length cannot be right", errDamaged)
	}
	marshalled, err := s2.Decode(nil, body)
	if err == nil {
		err = unmarshal(marshalled, message)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errDamaged, err)
	}
	return nil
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

// buffer is scratch space, reused between messages.
type buffer struct{ bytes []byte }

var buffers = sync.Pool{New: func() any { return new(buffer) }}

func newBuffer(size int) *buffer {
	b := buffers.Get().(*buffer)
	b.bytes = slices.Grow(b.bytes[:0], size)[:size]
	return b
}

// free gives the buffer back, unless a rare large message made it too big to hold on to.
func (b *buffer) free() {
	if cap(b.bytes) <= 8<<20 {
		buffers.Put(b)
	}
}
