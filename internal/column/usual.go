package column

import (
	"encoding/binary"
	"math"

	"github.com/jackc/pgx/v5/pgtype"
)

// AppendUsual is a short cut to [Type.Append] for what most values are: text,
// true or false, and plain digits. It reports false for any other, and for all
// that could be read in more than one way.
func (t *Type) AppendUsual(dst, text []byte) ([]byte, bool) {
	switch t.OID {
	case pgtype.TextOID:
		return append(dst, text...), true
	case pgtype.BoolOID:
		if string(text) == "true" {
			return append(dst, 1), true
		} else if string(text) == "false" {
			return append(dst, 0), true
		}
	case pgtype.Int8OID:
		if n, ok := digits(text); ok && n <= math.MaxInt64 {
			return binary.BigEndian.AppendUint64(dst, n), true
		}
	case pgtype.Int4OID:
		if n, ok := digits(text); ok && n <= math.MaxInt32 {
			return binary.BigEndian.AppendUint32(dst, uint32(n)), true
		}
	case pgtype.Int2OID:
		if n, ok := digits(text); ok && n <= math.MaxInt16 {
			return binary.BigEndian.AppendUint16(dst, uint16(n)), true
		}
	}
	return dst, false
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// digits reads from 1 to 19 of them, which cannot overflow.
func digits(text []byte) (n uint64, ok bool) {
	if len(text) == 0 || len(text) > 19 {
		return 0, false
	}
	for ; len(text) >= 8; text = text[8:] {
		eight, ok := eightDigits(binary.LittleEndian.Uint64(text))
		if !ok {
			return 0, false
		}
		n = n*1e8 + eight
	}
	for _, c := range text {
		if !isDigit(c) {
			return 0, false
		}
		n = n*10 + uint64(c-'0')
	}
	return n, true
}

// eightDigits reads the bytes of a word at once, by joining neighbours three times over.
func eightDigits(word uint64) (n uint64, ok bool) {
	const each = 0x0101010101010101
	n = word - each*'0'
	ok = (n|(n+each*(0x80-10)))&(each*0x80) == 0
	n = (n*10 + n>>8) & 0x00ff00ff00ff00ff
	n = (n*100 + n>>16) & 0x0000ffff0000ffff
	return (n*10000 + n>>32) & 0xffffffff, ok
}
