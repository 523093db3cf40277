//go:build servers

package deploy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/e2e/rig"
)

type composeService struct {
	Image         string
	ContainerName string `json:"container_name"`
	Build         struct{ Target string }
	Command       []string
	Environment   map[string]string
	Volumes       []struct{ Type, Source, Target string }
	Ports         []composePort
}

type composePort struct {
	HostIP    string `json:"host_ip"`
	Published string
}

func (service composeService) hasFixedPort() bool {
	return slices.ContainsFunc(service.Ports, func(p composePort) bool { return p.Published != "" })
}

func compose(t *testing.T) map[string]composeService {
	var project struct{ Services map[string]composeService }
	must(t, json.Unmarshal([]byte(tool(t, "docker-compose", "--file", checkout("docker-compose.yml"), "config", "--format", "json")), &project))
	return project.Services
}

func (service composeService) container(t *testing.T, workload string, replica int) container {
	c := container{
		name: fmt.Sprintf("%s-%d", workload, replica), workload: workload, program: cmp.Or(service.Build.Target, programOf(service.Image)),
		args: service.Command, env: service.Environment, files: map[string]string{},
	}
	if _, port, listens := strings.Cut(c.env["SLUICE_LISTEN"], ":"); listens {
		c.probes = []probe{{port, "/healthz"}, {port, "/readyz"}}
	}
	for _, volume := range service.Volumes {
		if c.mounts = append(c.mounts, volume.Target); volume.Type != "bind" {
			continue
		}
		must(t, filepath.WalkDir(volume.Source, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				c.files[volume.Target+strings.TrimPrefix(path, volume.Source)] = read(path)
			}
			return err
		}))
	}
	return c
}

func TestComposePublishesOnLoopbackAndCanScale(t *testing.T) {
	project := compose(t)
	for name, service := range project {
		for _, port := range service.Ports {
			if port.HostIP != "127.0.0.1" {
				t.Errorf("%s publishes a port on %q", name, port.HostIP)
			}
		}
	}
	for _, name := range services {
		if service := project[name]; service.Build.Target != name || service.ContainerName != "" || service.hasFixedPort() {
			t.Errorf("two replicas of %s would clash, or it runs another program: %+v", name, service)
		}
	}
}

func TestComposeLoadsTheExampleWithFourLoaders(t *testing.T) {
	var containers []container
	for name, service := range compose(t) {
		for i := range cmp.Or(map[string]int{"loader": 4}[name], 1) {
			containers = append(containers, service.container(t, name, i))
		}
	}
	s := newStage(t, containers, map[string]string{"nats:4222": "nats-0", "postgres:5432": "postgres-0", "sample:8080": "sample-0"})
	s.up("nats", "sample", "fetcher", "normalizer", "loader")
	succeed(t, s.start(s.replicas("sluice")[0]))
	s.expectBilliards()
	for _, c := range s.replicas("loader") {
		if batches := ok(rig.Metric(s.address(c.name, c.probes[0].port), "sluice_batch_seconds_count")); batches == 0 {
			t.Errorf("%s committed nothing", c.name)
		}
	}
	s.expectConsole(s.address("fetcher-0", "8080"))
	s.down(services...)
}
