package host

import "testing"

func TestTheMemoryLimitLeavesRoomAboveWhatIsLive(t *testing.T) {
	for live, want := range map[int64]int64{0: leastMemory, 100 << 20: leastMemory, 1 << 30: 5 << 28} {
		if got := memoryLimit(live); got != want {
			t.Errorf("with %d bytes live the limit is %d, want %d", live, got, want)
		}
	}
}
