//go:build servers

package deploy

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/e2e/rig"
)

// cluster is a kube-apiserver with no nodes or controllers, so no pod runs.
type cluster struct {
	t     *testing.T
	flags []string
}

func startCluster(t *testing.T) cluster {
	dir, etcd, peer, address := t.TempDir(), "http://"+rig.Address(t), "http://"+rig.Address(t), rig.Address(t)
	in := func(name string) string { return filepath.Join(dir, name) }
	rig.Start(t, rig.Command{Path: "etcd", Args: []string{
		"--data-dir", in("etcd"), "--unsafe-no-fsync", "--listen-client-urls", etcd, "--advertise-client-urls", etcd,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default=" + peer,
	}})

	token, key := rand.Text(), x509.MarshalPKCS1PrivateKey(ok(rsa.GenerateKey(rand.Reader, 2048)))
	write(t, in("tokens"), token+",test,test,system:masters\n")
	write(t, in("key"), string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: key})))
	write(t, in("kubeconfig"), "") // instead of the user's own
	host, port, _ := net.SplitHostPort(address)
	rig.Start(t, rig.Command{Path: "kube-apiserver", Args: []string{
		"--etcd-servers", etcd, "--bind-address", host, "--secure-port", port, "--advertise-address", host,
		"--endpoint-reconciler-type", "none", "--cert-dir", dir, "--token-auth-file", in("tokens"),
		"--service-cluster-ip-range", "10.0.0.0/24", "--service-account-issuer", "https://" + address,
		"--service-account-key-file", in("key"), "--service-account-signing-key-file", in("key"),
	}})

	c := cluster{t, []string{
		"--kubeconfig", in("kubeconfig"), "--cache-dir", in("cache"), "--server", "https://" + address,
		"--certificate-authority", in("apiserver.crt"), "--token", token, "--warnings-as-errors",
	}}
	rig.Until(t, func() error { return c.kubectl("get", "--raw", "/readyz").Expect(0) })
	return c
}

func (c cluster) kubectl(args ...string) rig.Result {
	process := ok(rig.Launch(rig.Command{Path: "kubectl", Args: slices.Concat(c.flags, args)}))
	return ok(process.Wait(rig.Patience))
}

func (c cluster) must(args ...string) {
	c.t.Helper()
	must(c.t, c.kubectl(args...).Expect(0))
}

// Pod Security answers a workload with a warning, which fails kubectl here.
func TestTheManifestsApplyToAPlainRestrictedCluster(t *testing.T) {
	c := startCluster(t)
	c.must("apply", "--validate=strict", "--kustomize", checkout("deploy/k8s/overlays/trial"))
	c.must("create", "--validate=strict", "--namespace", "sluice", "--filename", checkout("deploy/k8s/jobs/replay.yaml"))

	c.must("create", "namespace", "own")
	c.must("label", "namespace", "own", "pod-security.kubernetes.io/warn=restricted")
	c.must("apply", "--validate=strict", "--namespace", "own", "--kustomize", checkout("deploy/k8s/base"))

	for _, namespace := range []string{"sluice", "own"} {
		lax := c.kubectl("create", "deployment", "lax", "--namespace", namespace, "--image", "sluice", "--dry-run=server")
		if lax.Code == 0 || !strings.Contains(lax.Stderr, "PodSecurity") {
			t.Errorf("%s took an unrestricted pod: %s", namespace, lax.Stderr)
		}
	}
}

func TestEveryContainerIsBoundedAndReadOnly(t *testing.T) {
	for _, o := range everything(t) {
		if !o.isWorkload() {
			continue
		}
		if c := o.main(); !c.SecurityContext.ReadOnlyRootFilesystem || c.Resources.Requests["cpu"] == "" || c.Resources.Limits["memory"] == "" {
			t.Errorf("%s %v has %+v and %+v", o.Kind, o.Metadata, c.SecurityContext, c.Resources)
		}
	}
}

func TestEachServiceHasProbesAndABudget(t *testing.T) {
	all := everything(t)
	for _, name := range services {
		deployment := all.get("Deployment", name)
		if c := deployment.main(); c.LivenessProbe.HTTPGet.Path != "/healthz" || c.ReadinessProbe.HTTPGet.Path != "/readyz" {
			t.Errorf("%s is probed at %+v and %+v", name, c.LivenessProbe, c.ReadinessProbe)
		}
		if !all.get("PodDisruptionBudget", name).selects(deployment) {
			t.Errorf("the budget of %s does not select its pods", name)
		}
	}
}

func TestTheBasesPipelineIsValid(t *testing.T) {
	files := parse(tool(t, "kustomize", "build", checkout("deploy/k8s/base"))).get("ConfigMap", "sluice-pipeline")
	dir := t.TempDir()
	write(t, filepath.Join(dir, "token"), "a-token")
	write(t, filepath.Join(dir, "pipeline.yaml"), strings.ReplaceAll(files.Data["pipeline.yaml"], "/etc/sluice/source", dir))
	must(t, rig.Shell{Dir: dir}.Sluice(t, "validate", "pipeline.yaml").Expect(0))
}

func TestTheTrialHasTheExampleAsItIs(t *testing.T) {
	const example, trial = "examples/billiards/billiards.yaml", "deploy/k8s/overlays/trial/billiards.yaml"
	if read(checkout(example)) != read(checkout(trial)) {
		t.Errorf("the copy is stale. Run: cp %s %s", example, trial)
	}
}
