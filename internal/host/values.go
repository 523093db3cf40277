package host

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/sluice/sluice/internal/pipeline"
)

// duration is a flag in the units of a pipeline file, which has days and weeks.
type duration time.Duration

func (d *duration) Set(text string) error {
	parsed, err := pipeline.ParseDuration(text)
	if err == nil && parsed < time.Second {
		return errors.New("give a second or more")
	}
	*d = duration(parsed)
	return err
}

func (d *duration) String() string {
	if *d == 0 {
		return ""
	}
	return time.Duration(*d).String()
}

func (*duration) Type() string { return "duration" }

// size is a flag for a number of bytes.
type size int64

func (s *size) Set(text string) error {
	bytes, err := humanize.ParseBytes(text)
	if err != nil || bytes < 1<<20 || bytes > math.MaxInt64 {
		return errors.New("give a size of 1MiB or more, such as 500MB or 4GiB")
	}
	*s = size(bytes)
	return nil
}

func (s *size) String() string { return strconv.FormatInt(int64(*s), 10) }
func (*size) Type() string     { return "size" }

const mostWorkers = 1024

type workerCount int

func (w *workerCount) Set(text string) error {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > mostWorkers {
		return fmt.Errorf("give a number from 1 to %d", mostWorkers)
	}
	*w = workerCount(n)
	return nil
}

func (w *workerCount) String() string { return strconv.Itoa(int(*w)) }
func (*workerCount) Type() string     { return "int" }
