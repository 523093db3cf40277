package rig

import "syscall"

// diesWithParent has no means on macOS.
func diesWithParent() *syscall.SysProcAttr { return nil }

// PeakMemory waits for the process to end, and returns the most bytes that it had resident.
func (p *Process) PeakMemory() int64 {
	<-p.exited
	return p.cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
}
