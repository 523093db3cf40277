//go:build servers

package deploy

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sluice/sluice/e2e/rig"
	"github.com/sluice/sluice/internal/console"
	"github.com/sluice/sluice/internal/host"
)

// KEDA's definition takes any key, so a misspelt one would pass a cluster.
// These are the ones that its nats-jetstream scaler reads.
var (
	requiredKeys = []string{"natsServerMonitoringEndpoint", "account", "stream", "consumer"}
	optionalKeys = []string{"accountID", "lagThreshold", "activationLagThreshold", "lagStrategy", "useHttps"}
)

func TestTriggersHaveTheScalersKeys(t *testing.T) {
	all := everything(t)
	for _, name := range []string{"normalizer", "loader"} {
		spec := all.get("ScaledObject", name).Spec
		trigger := spec.Triggers[0]
		if trigger.Type != "nats-jetstream" || spec.ScaleTargetRef.Name != name || spec.MinReplicaCount < 1 {
			t.Errorf("%s scales %s by %s, down to %d", name, spec.ScaleTargetRef.Name, trigger.Type, spec.MinReplicaCount)
		}
		if replicas := all.get("Deployment", name).Spec.Replicas; replicas != 0 {
			t.Errorf("each apply would put %s back to %d replicas", name, replicas)
		}
		for _, key := range requiredKeys {
			if trigger.Metadata[key] == "" {
				t.Errorf("%s lacks %s", name, key)
			}
		}
		for key := range trigger.Metadata {
			if !slices.Contains(requiredKeys, key) && !slices.Contains(optionalKeys, key) {
				t.Errorf("%s has %s, which the scaler ignores", name, key)
			}
		}
	}
}

func TestTheMostReplicasFitInMaxConnections(t *testing.T) {
	const spare = 10 // for superusers, index builds, commands and people
	all := everything(t)
	fetcher, loader := all.get("Deployment", "fetcher"), all.get("Deployment", "loader")
	fetchers := fetcher.Spec.Replicas + fetcher.Spec.Strategy.RollingUpdate.MaxSurge
	loaders := all.get("ScaledObject", "loader").Spec.MaxReplicaCount + loader.Spec.Strategy.RollingUpdate.MaxSurge
	need := fetchers*(host.FetcherConnections+console.Connections) + loaders*(setting(loader, "--workers")+host.LoaderSpares) + spare
	if limit := setting(all.get("StatefulSet", "postgres"), "max_connections"); need > limit {
		t.Errorf("%d fetchers and %d loaders need %d connections of %d", fetchers, loaders, need, limit)
	}
}

// setting returns the number in a workload's argument NAME=NUMBER.
func setting(workload object, name string) int {
	for _, arg := range workload.main().Args {
		if value, found := strings.CutPrefix(arg, name+"="); found {
			return ok(strconv.Atoi(value))
		}
	}
	panic(workload.Metadata.Name + " does not set " + name)
}

// scaler reads a backlog as KEDA does from a cluster that advertises no addresses.
type scaler struct {
	stage   *stage
	trigger map[string]string
}

func newScaler(s *stage, scaled object) scaler { return scaler{s, scaled.Spec.Triggers[0].Metadata} }

// expect waits until the trigger would, or would not, ask for a second replica.
func (k scaler) expect(t *testing.T, backlog bool) {
	t.Helper()
	threshold := ok(strconv.Atoi(k.trigger["lagThreshold"]))
	rig.Until(t, func() error {
		lag, err := k.lag()
		if err == nil && (backlog && lag <= threshold || !backlog && lag > 0) {
			err = fmt.Errorf("%s has a lag of %d, and a threshold of %d", k.trigger["consumer"], lag, threshold)
		}
		return err
	})
}

// lag takes the nodes' names from the routes, and believes only the one that says it leads the consumer.
func (k scaler) lag() (int, error) {
	endpoint := k.trigger["natsServerMonitoringEndpoint"]
	var varz struct {
		Advertised []string `json:"connect_urls"`
		Cluster    struct{ URLs []string }
	}
	if err := k.get(endpoint, "/varz", &varz); err != nil {
		return 0, err
	}
	if len(varz.Advertised) > 0 {
		k.stage.t.Fatalf("NATS advertises %v, so KEDA would go there instead", varz.Advertised)
	}
	for _, route := range varz.Cluster.URLs {
		node := k.nodeOf(route)
		consumer, err := k.consumer(node + "." + endpoint)
		if err != nil || consumer.Cluster.Leader == node {
			return consumer.Pending + consumer.Unacknowledged, err
		}
	}
	return 0, fmt.Errorf("none of %v leads %s", varz.Cluster.URLs, k.trigger["consumer"])
}

// nodeOf returns the first label of the host that a route had before it was relocated.
func (k scaler) nodeOf(route string) string {
	for _, address := range hostAndPort.FindAllString(k.stage.replicas("nats")[0].files["/etc/nats/nats.conf"], -1) {
		if node, _, _ := strings.Cut(address, "."); k.stage.hosts[address] != "" && k.stage.resolve(address) == route {
			return node
		}
	}
	panic("nats.conf has no route " + route)
}

type consumer struct {
	Name           string
	Pending        int `json:"num_pending"`
	Unacknowledged int `json:"num_ack_pending"`
	Cluster        struct{ Leader string }
}

func (k scaler) consumer(address string) (consumer, error) {
	var jsz struct {
		Accounts []struct {
			Name    string
			Streams []struct {
				Name      string
				Consumers []consumer `json:"consumer_detail"`
			} `json:"stream_detail"`
		} `json:"account_details"`
	}
	query := url.Values{"acc": {k.trigger["account"]}, "consumers": {"true"}, "config": {"true"}}
	if err := k.get(address, "/jsz?"+query.Encode(), &jsz); err != nil {
		return consumer{}, err
	}
	for _, account := range jsz.Accounts {
		for _, stream := range account.Streams {
			for _, c := range stream.Consumers {
				if account.Name == k.trigger["account"] && stream.Name == k.trigger["stream"] && c.Name == k.trigger["consumer"] {
					return c, nil
				}
			}
		}
	}
	return consumer{}, fmt.Errorf("%s has no consumer for %v", address, k.trigger)
}

func (k scaler) get(address, path string, into any) error {
	body, err := rig.Get(k.stage.resolve(address), path)
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(body), into)
}
