//go:build servers

package deploy

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
)

// object has the fields that the tests read, of every kind of manifest.
type object struct {
	Kind     string
	Metadata struct{ Name, GenerateName, Namespace string }
	Data     map[string]string
	Spec     struct {
		// A workload.
		Replicas    int
		ServiceName string
		Strategy    struct{ RollingUpdate struct{ MaxSurge int } }
		Template    pod
		// A Service.
		ClusterIP string
		Selector  json.RawMessage
		Ports     []struct{ Port int }
		// A ScaledObject.
		ScaleTargetRef                   struct{ Name string }
		MinReplicaCount, MaxReplicaCount int
		Triggers                         []struct {
			Type     string
			Metadata map[string]string
		}
		// A PodMonitor, and a PrometheusRule.
		PodMetricsEndpoints []struct{ Port, Path string }
		Groups              []struct{ Rules []rule }
	}
}

type pod struct {
	Metadata struct{ Labels map[string]string }
	Spec     struct {
		Containers []containerSpec
		Volumes    []struct {
			Name      string
			ConfigMap struct{ Name string }
			Secret    struct{ SecretName string }
		}
	}
}

type containerSpec struct {
	Image string
	Args  []string
	Env   []struct {
		Name, Value string
		ValueFrom   struct {
			FieldRef         struct{ FieldPath string }
			ResourceFieldRef struct{ Resource string }
			SecretKeyRef     struct{ Name, Key string }
		}
	}
	EnvFrom []struct{ ConfigMapRef struct{ Name string } }
	Ports   []struct {
		Name          string
		ContainerPort int
	}
	Resources       struct{ Requests, Limits map[string]string }
	SecurityContext struct{ ReadOnlyRootFilesystem bool }
	VolumeMounts    []struct{ Name, MountPath, SubPath string }

	StartupProbe, LivenessProbe, ReadinessProbe struct {
		HTTPGet struct{ Path, Port string }
	}
}

func (c containerSpec) port(name string) string {
	for _, p := range c.Ports {
		if p.Name == name {
			return strconv.Itoa(p.ContainerPort)
		}
	}
	panic(fmt.Sprintf("%s has no port %q", c.Image, name))
}

func (o object) isWorkload() bool { return len(o.Spec.Template.Spec.Containers) > 0 }

func (o object) main() containerSpec { return o.Spec.Template.Spec.Containers[0] }

type manifests []object

func parse(text string) (all manifests) {
	for document := range strings.SplitSeq(text, "\n---\n") {
		var o object
		if err := json.Unmarshal(ok(yaml.YAMLToJSON([]byte(document))), &o); err != nil {
			panic(err)
		}
		all = append(all, o)
	}
	return all
}

// everything renders the trial with every component, and adds the replay Job.
func everything(t *testing.T) manifests {
	dir := ok(filepath.EvalSymlinks(t.TempDir()))
	k8s := ok(filepath.Rel(dir, checkout("deploy/k8s")))
	write(t, filepath.Join(dir, "kustomization.yaml"), fmt.Sprintf(
		"namespace: sluice\nresources: [%[1]s/overlays/trial]\ncomponents: [%[1]s/components/keda, %[1]s/components/prometheus]\n", k8s))
	return slices.Concat(parse(tool(t, "kustomize", "build", dir)), parse(read(checkout("deploy/k8s/jobs/replay.yaml"))))
}

func (m manifests) ofKind(kind string) manifests {
	return slices.DeleteFunc(slices.Clone(m), func(o object) bool { return o.Kind != kind })
}

func (m manifests) get(kind, name string) object {
	for _, o := range m.ofKind(kind) {
		if o.Metadata.Name == name {
			return o
		}
	}
	panic(fmt.Sprintf("there is no %s %q", kind, name))
}

// stage does the work of the controllers, the kubelet and the cluster's DNS.
func (m manifests) stage(t *testing.T) *stage {
	var containers []container
	hosts := map[string]string{}
	for _, o := range m {
		for i := 0; o.isWorkload() && i < max(1, o.Spec.Replicas); i++ {
			c := m.container(t, o, i)
			containers = append(containers, c)
			for _, address := range m.addressesOf(o, c.name) {
				hosts[address] = c.name
			}
		}
	}
	return newStage(t, containers, hosts)
}

// addressesOf returns each host:port that the Services give a pod.
func (m manifests) addressesOf(workload object, pod string) (addresses []string) {
	for _, service := range m.ofKind("Service") {
		var selector map[string]string
		if json.Unmarshal(service.Spec.Selector, &selector) != nil || !workload.Spec.Template.matches(selector) {
			continue
		}
		names := []string{service.Metadata.Name}
		if service.Spec.ClusterIP == "None" && workload.Spec.ServiceName == service.Metadata.Name {
			names = append(names, pod+"."+service.Metadata.Name)
		}
		for _, name := range names {
			for _, p := range service.Spec.Ports {
				addresses = append(addresses, fmt.Sprintf("%s:%d", name, p.Port),
					fmt.Sprintf("%s.%s.svc.cluster.local:%d", name, service.Metadata.Namespace, p.Port))
			}
		}
	}
	return addresses
}

func (p pod) matches(selector map[string]string) bool {
	for label, value := range selector {
		if p.Metadata.Labels[label] != value {
			return false
		}
	}
	return len(selector) > 0
}

func (m manifests) container(t *testing.T, o object, replica int) container {
	spec := o.main()
	c := container{workload: cmp.Or(o.Metadata.Name, strings.TrimSuffix(o.Metadata.GenerateName, "-")), program: programOf(spec.Image), args: spec.Args}
	c.name = fmt.Sprintf("%s-%d", c.workload, replica)
	c.env, c.files = m.environment(t, spec, c.name), map[string]string{}
	for _, mount := range spec.VolumeMounts {
		if mount.SubPath != "" {
			t.Errorf("%s mounts %s by subPath, so it would never see a change", c.workload, mount.Name)
		}
		c.mounts = append(c.mounts, mount.MountPath)
		for name, content := range m.volume(o.Spec.Template, mount.Name) {
			c.files[path.Join(mount.MountPath, name)] = content
		}
	}
	for _, p := range []struct{ Path, Port string }{spec.StartupProbe.HTTPGet, spec.LivenessProbe.HTTPGet, spec.ReadinessProbe.HTTPGet} {
		if p.Port != "" {
			c.probes = append(c.probes, probe{spec.port(p.Port), p.Path})
		}
	}
	return c
}

// programOf relies on an image being named after its target in the Dockerfile.
func programOf(image string) string {
	name, _, _ := strings.Cut(image, ":")
	return strings.TrimPrefix(name, "sluice-")
}

func (m manifests) environment(t *testing.T, spec containerSpec, pod string) map[string]string {
	env := map[string]string{}
	for _, from := range spec.EnvFrom {
		maps.Copy(env, m.get("ConfigMap", from.ConfigMapRef.Name).Data)
	}
	for _, v := range spec.Env {
		switch {
		case v.Value != "":
			env[v.Name] = v.Value
		case v.ValueFrom.FieldRef.FieldPath == "metadata.name":
			env[v.Name] = pod
		case v.ValueFrom.SecretKeyRef.Name != "":
			secret := v.ValueFrom.SecretKeyRef
			env[v.Name] = string(ok(base64.StdEncoding.DecodeString(m.get("Secret", secret.Name).Data[secret.Key])))
		case v.ValueFrom.ResourceFieldRef.Resource == "requests.memory":
			env[v.Name] = strconv.Itoa(ok(strconv.Atoi(strings.TrimSuffix(spec.Resources.Requests["memory"], "Mi"))) << 20)
		default:
			t.Fatalf("%s of %s has a source that this test does not know", v.Name, pod)
		}
	}
	return env
}

// volume returns the files that a volume starts with.
func (m manifests) volume(p pod, name string) map[string]string {
	files := map[string]string{}
	for _, v := range p.Spec.Volumes {
		if v.Name == name && v.ConfigMap.Name != "" {
			return m.get("ConfigMap", v.ConfigMap.Name).Data
		}
		if v.Name == name && v.Secret.SecretName != "" {
			for key, value := range m.get("Secret", v.Secret.SecretName).Data {
				files[key] = string(ok(base64.StdEncoding.DecodeString(value)))
			}
		}
	}
	return files
}

// selects reports whether the matchLabels of o take in the pods of a workload.
func (o object) selects(workload object) bool {
	var selector struct{ MatchLabels map[string]string }
	return json.Unmarshal(o.Spec.Selector, &selector) == nil && workload.Spec.Template.matches(selector.MatchLabels)
}
