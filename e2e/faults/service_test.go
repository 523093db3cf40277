package faults

import (
	"fmt"

	"github.com/sluice/sluice/e2e/rig"
)

// service is one replica. It reaches both servers through proxies of its own,
// and keeps its name when its process is replaced.
type service struct {
	*rig.Process
	fleet         *fleet
	program, name string
	address       string
	toDB, toNATS  *rig.Proxy
	// earlier is what the process before this one logged.
	earlier string
}

// add returns a service that is yet to be launched.
func (f *fleet) add(program string) *service {
	s := &service{fleet: f, program: program, name: fmt.Sprint(program, " ", len(f.all(program))+1)}
	s.toDB, s.toNATS = f.proxy(f.dbURL), f.proxy(f.natsURL)
	f.services = append(f.services, s)
	f.t.Cleanup(func() {
		if s.Process == nil {
			return
		}
		if s.Kill(); f.t.Failed() {
			f.t.Logf("%s:\n%s", s.name, rig.Tail(s.earlier+s.Log(), 25))
		}
	})
	return s
}

func (f *fleet) proxy(url string) *rig.Proxy {
	proxy, err := rig.NewProxy(url)
	must(f.t, err)
	f.t.Cleanup(proxy.Close)
	return proxy
}

// launch starts a process, in place of any that has ended, and waits until it is alive.
func (s *service) launch() {
	t := s.fleet.t
	t.Helper()
	if s.Process != nil {
		s.earlier = s.Log() + "(started again)\n"
	}
	command := s.fleet.Command(t, s.program)
	s.address = rig.Address(t)
	command.Args = []string{"--listen", s.address, "--nats", s.toNATS.URL}
	if s.program != "normalizer" {
		command.Args = append(command.Args, "--db", s.toDB.URL)
	}
	if s.program == "fetcher" {
		command.Args = append(command.Args, pipelineFile)
	}
	process, err := rig.Launch(command)
	must(t, err)
	s.Process = process
	s.await("/healthz")
}

// await waits for a probe to pass.
func (s *service) await(path string) {
	t := s.fleet.t
	t.Helper()
	rig.Until(t, func() error {
		if !s.Running() {
			t.Fatalf("%s has exited", s.name)
		}
		_, err := rig.Get(s.address, path)
		return err
	})
}

func (s *service) metric(name string) float64 {
	s.fleet.t.Helper()
	value, err := rig.Metric(s.address, name)
	must(s.fleet.t, err)
	return value
}

// reaches waits until a metric is at least so high.
func (s *service) reaches(name string, least float64) {
	s.fleet.t.Helper()
	rig.Until(s.fleet.t, func() error {
		value, err := rig.Metric(s.address, name)
		if err == nil && value < least {
			err = fmt.Errorf("%s of %s is %g, not yet %g", name, s.name, value, least)
		}
		return err
	})
}
