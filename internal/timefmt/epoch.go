package timefmt

import (
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/decimal"
)

// The Unix times of the years 1 to 9999.
const (
	firstSecond = -62135596800
	lastSecond  = 253402300799
)

func (f Format) parseEpoch(text []byte) (Stamp, error) {
	n, ok := decimal.Parse(text)
	if !ok {
		if stamp, err := ParseISO(text); err == nil {
			return stamp, nil
		}
		return Stamp{}, fmt.Errorf("is not a time in the format %s", f.spec)
	}
	point := 0
	if f.unit == millisecond {
		point = 3
	}
	if n.High-point > 12 {
		return Stamp{}, errRange
	}
	seconds, nanos := int64(n.Digits(point, n.High)), int64(n.Digits(point-9, point))
	if n.Negative {
		seconds, nanos = -seconds, -nanos
	}
	return inRange(stampOf(time.Unix(seconds, nanos).UTC(), zoned))
}

func inRange(stamp Stamp) (Stamp, error) {
	if stamp.seconds < firstSecond || stamp.seconds > lastSecond {
		return Stamp{}, errRange
	}
	return stamp, nil
}
