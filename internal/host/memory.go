package host

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// leastMemory is what the Go runtime may hold however little is live.
const leastMemory = 240 << 20

// holdMemory keeps the heap near leastMemory until ctx ends, unless the user has tuned the collector.
//
// An embedded NATS holds some recent pages for ten seconds, and caches others
// until a collection drops them, so a heap that may double grows large. A fixed
// limit would instead collect without pause once it was full, so this one rises
// a little above what is live.
func holdMemory(ctx context.Context) {
	if os.Getenv("GOMEMLIMIT") != "" || os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for tick := time.Tick(100 * time.Millisecond); ctx.Err() == nil; <-tick {
		metrics.Read(live)
		debug.SetMemoryLimit(memoryLimit(int64(live[0].Value.Uint64())))
	}
}

func memoryLimit(live int64) int64 { return max(leastMemory, live+live/4) }
