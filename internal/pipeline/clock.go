package pipeline

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // Zones must not depend on the image that a service runs in.

	"github.com/robfig/cron/v3"

	"github.com/sluice/sluice/internal/timefmt"
)

const (
	day         = 24 * time.Hour
	maxDuration = 36500 * day
)

var (
	durationPart  = regexp.MustCompile(`(\d+(?:\.\d+)?)(ms|s|m|h|d|w)`)
	durationForm  = regexp.MustCompile(`^(0|(` + durationPart.String() + `)+)$`)
	durationUnits = map[string]time.Duration{
		"ms": time.Millisecond, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": day, "w": 7 * day,
	}
)

// ParseDuration reads a duration such as 500ms, 1h30m or 2w. The units are ms,
// s, m, h, d (24 hours) and w. It is never negative, and at most 100 years.
func ParseDuration(text string) (time.Duration, error) {
	if !durationForm.MatchString(text) {
		return 0, fmt.Errorf("%q is not a duration; write a number and ms, s, m, h, d or w, as in 90s or 2d", text)
	}
	var sum time.Duration
	for _, part := range durationPart.FindAllStringSubmatch(text, -1) {
		count, err := strconv.ParseFloat(part[1], 64)
		length := math.Round(count * float64(durationUnits[part[2]]))
		if err != nil || length > float64(maxDuration-sum) {
			return 0, fmt.Errorf("%q is longer than the limit of 100 years", text)
		}
		sum += time.Duration(length)
	}
	return sum, nil
}

// parseSpan reads a duration that cannot be zero.
func parseSpan(text string) (time.Duration, error) {
	d, err := ParseDuration(text)
	if err == nil && d < time.Millisecond {
		return 0, errors.New("must be at least 1ms")
	}
	return d, err
}

func (n *node) durationOr(fallback time.Duration) time.Duration {
	return parsed(n, ParseDuration, fallback)
}

var rateForm = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?/ ?(\d*)([a-z]+)$`)

// parseRate returns the time between requests, rounded up so that the limit is never passed.
func parseRate(text string) (time.Duration, error) {
	if match := rateForm.FindStringSubmatch(text); match != nil {
		if match[2] == "" {
			match[2] = "1"
		}
		count, _ := strconv.ParseFloat(match[1], 64) // An overflow gives an interval of 0.
		period, err := parseSpan(match[2] + match[3])
		if interval := math.Ceil(float64(period) / count); err == nil && interval > 0 && interval <= float64(maxDuration) {
			return time.Duration(interval), nil
		}
	}
	return 0, fmt.Errorf("%q is not a rate; write requests/period, as in 10/s, 100/m or 5/10s", text)
}

func parseZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" {
		return nil, fmt.Errorf("unknown time zone %q; use an IANA name, such as Asia/Shanghai or UTC", name)
	}
	return zone, nil
}

func parseCron(text string) (cron.Schedule, error) {
	// The library would take a zone here, and panics on one with no fields after it.
	if strings.Contains(text, "TZ=") {
		return nil, errors.New("a schedule follows the pipeline's timezone, and cannot name its own")
	}
	schedule, err := cron.ParseStandard(text)
	if err != nil {
		return nil, fmt.Errorf(`not a cron expression such as "*/10 * * * *": %w`, err)
	}
	if schedule.Next(time.Unix(0, 0).UTC()).IsZero() {
		return nil, fmt.Errorf("the schedule %q never fires", text)
	}
	return schedule, nil
}

// scheduleIn returns the schedule that n gives, or nil.
func scheduleIn(zone *time.Location, n *node) Schedule {
	schedule := parsed(n, parseCron, nil)
	if spec, ok := schedule.(*cron.SpecSchedule); ok {
		spec.Location = zone
	}
	return schedule
}

func parseStart(text string) (time.Time, error) {
	start, err := timefmt.ReadISO([]byte(text), time.UTC)
	if err != nil || start.Year() < 1900 {
		return time.Time{}, fmt.Errorf("%q is not a date from 1900 on; write 2025-01-31 or 2025-01-31 08:00:00", text)
	}
	return start, nil
}

// parseHours reads a range of clock times such as 04:00-16:00.
func parseHours(text string) (Idle, error) {
	first, second, _ := strings.Cut(text, "-")
	from, okFrom := parseClock(first)
	to, okTo := parseClock(second)
	if !okFrom || !okTo || from == to {
		return Idle{}, fmt.Errorf("%q is not a range of hours such as 04:00-16:00", text)
	}
	return Idle{From: from, To: to}, nil
}

func parseClock(text string) (time.Duration, bool) {
	if text = strings.TrimSpace(text); text == "24:00" {
		return 0, true
	}
	clock, err := time.Parse("15:04", text)
	return time.Duration(clock.Hour())*time.Hour + time.Duration(clock.Minute())*time.Minute, err == nil
}
