package rig

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"
)

func diesWithParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}

// PeakMemory waits for the process to end, and returns the most bytes that it
// had resident. Call it as soon as the process has started.
//
// It samples the kernel's high-water mark. The figure in rusage will not do:
// on Linux it starts at the size of the parent.
func (p *Process) PeakMemory() int64 {
	var kilobytes int64
	for tick := time.Tick(20 * time.Millisecond); ; {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Pid()))
		if _, rest, found := strings.Cut(string(status), "VmHWM:"); found {
			_, _ = fmt.Sscan(rest, &kilobytes)
		}
		select {
		case <-p.exited:
			return kilobytes << 10
		case <-tick:
		}
	}
}
