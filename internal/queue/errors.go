package queue

import (
	"errors"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
)

// JetStream's error codes that the client has no names for.
const (
	codeAccountLimit     = 10002
	codeNoPeers          = 10005
	codeNoResources      = 10023
	codeNoStorage        = 10047
	codeMessageTooLarge  = 10054
	codeNotClustered     = 10074
	codeStoreFailed      = 10077 // both a full stream and a message too large
	codeHeaderTooLarge   = 10097
	codeStreamBytesLimit = 10122
)

// permanent marks an error that no retry can mend.
type permanent struct{ error }

func (p permanent) Unwrap() error { return p.error }

// tooLarge reports whether a stream will never take a message.
func tooLarge(err error) bool {
	return hasCode(err, codeMessageTooLarge, codeHeaderTooLarge) ||
		hasCode(err, codeStoreFailed) && strings.Contains(err.Error(), "large")
}

// noRoom reports whether a stream's size could not be reserved.
func noRoom(err error) bool {
	return hasCode(err, codeAccountLimit, codeNoStorage, codeStreamBytesLimit) ||
		hasCode(err, codeNoPeers) && strings.Contains(err.Error(), "insufficient storage")
}

// refused reports whether JetStream understood a request and will go on refusing it.
func refused(err error) bool {
	answer, ok := errors.AsType[*jetstream.APIError](err)
	switch {
	case !ok:
		return false
	case noRoom(err), hasCode(err, codeNotClustered, jetstream.JSErrCodeJetStreamNotEnabledForAccount):
		return true
	case hasCode(err, codeNoPeers, codeNoResources):
		return false // nodes may yet join
	}
	const invalidStream = 10052
	return answer.Code == 400 || answer.ErrorCode == invalidStream
}

func hasCode(err error, codes ...jetstream.ErrorCode) bool {
	answer, ok := errors.AsType[*jetstream.APIError](err)
	return ok && slices.Contains(codes, answer.ErrorCode)
}

func isAny(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}
