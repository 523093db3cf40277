package console

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/queue"
)

const (
	meterEvery = 2 * time.Second
	// meterSamples make two minutes of rates, and rateSamples are averaged for the present one.
	meterSamples = 60
	rateSamples  = 3
)

// Stages are the fetcher, the normalizer and the loader, in that order.
type Stages struct {
	Stages []Stage `json:"stages"`
}

// Stage is how one service is doing, in all its processes together.
type Stage struct {
	Name        string    `json:"name"`
	Backlog     *int64    `json:"backlog" jsonschema:"What waits for the stage or is in its hands; null while NATS is away."`
	BacklogUnit string    `json:"backlog_unit"`
	Rate        *float64  `json:"rate" jsonschema:"What it has finished in a second, over the last six; null while NATS is away."`
	RateUnit    string    `json:"rate_unit"`
	Rates       []float64 `json:"rates" jsonschema:"The rate in each two seconds of the last two minutes, oldest first."`
}

func (c *Console) stages(r *http.Request) (Stages, error) {
	unread, err := c.db.Unread(r.Context())
	stages := []Stage{
		{Name: "fetcher", BacklogUnit: "segment", RateUnit: "page", Backlog: &unread},
		{Name: "normalizer", BacklogUnit: "page", RateUnit: "page"},
		{Name: "loader", BacklogUnit: "batch", RateUnit: "batch"},
	}
	samples, fresh := c.meter.recent()
	for i := range stages {
		stages[i].Rates = []float64{}
		for j := 1; j < len(samples); j++ {
			stages[i].Rates = append(stages[i].Rates, rate(samples[j-1], samples[j], i))
		}
	}
	if fresh {
		last := samples[len(samples)-1]
		stages[1].Backlog, stages[2].Backlog = &last.pages.Waiting, &last.batches.Waiting
		for i := range stages {
			stages[i].Rate = new(rate(samples[max(0, len(samples)-1-rateSamples)], last, i))
		}
	}
	return Stages{stages}, err
}

// meter watches the streams, which see the work of every process.
type meter struct {
	mu      sync.Mutex
	samples []sample
}

type sample struct {
	at             time.Time
	pages, batches queue.Flow
}

// finished counts the work of each stage. What a fetcher has finished is what has reached the normalizers.
func (s sample) finished() [3]int64 {
	return [3]int64{s.pages.Handled + s.pages.Waiting, s.pages.Handled, s.batches.Handled}
}

// rate is zero where a count fell, as when NATS was wiped.
func rate(from, to sample, stage int) float64 {
	done := to.finished()[stage] - from.finished()[stage]
	if done <= 0 {
		return 0
	}
	return float64(done) / to.at.Sub(from.at).Seconds()
}

func (m *meter) run(ctx context.Context, q *queue.Queue) {
	for ticks := time.Tick(meterEvery); ; {
		if pages, batches, err := q.Flows(ctx); err == nil {
			m.add(sample{time.Now(), pages, batches})
		}
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
	}
}

func (m *meter) add(s sample) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.samples = append(m.samples[max(0, len(m.samples)-meterSamples):], s)
}

// recent returns the samples, oldest first, and whether the last is still news.
func (m *meter) recent() (samples []sample, fresh bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.samples, len(m.samples) > 0 && time.Since(m.samples[len(m.samples)-1].at) < 3*meterEvery
}
