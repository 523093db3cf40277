//go:build servers

package deploy

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/e2e/rig"
)

type rule struct {
	Alert, Expr string
	Annotations struct{ Summary string }
}

func (m manifests) rules() (rules []rule) {
	for _, group := range m.get("PrometheusRule", "sluice").Spec.Groups {
		rules = append(rules, group.Rules...)
	}
	return rules
}

func TestTheManualHasEachAlert(t *testing.T) {
	var defined []string
	for _, r := range everything(t).rules() {
		defined = append(defined, r.Alert)
	}
	var described []string
	for _, match := range regexp.MustCompile("(?m)^\\| `(Sluice\\w+)`").FindAllStringSubmatch(read(checkout("docs/operations.md")), -1) {
		described = append(described, match[1])
	}
	if len(defined) == 0 || !slices.Equal(defined, described) {
		t.Errorf("the rules have %v, and docs/operations.md %v", defined, described)
	}
}

var (
	metricName   = regexp.MustCompile(`sluice_\w+`)
	exactMatcher = regexp.MustCompile(`\b(\w+)="\w+"`)
	shownLabel   = regexp.MustCompile(`\$labels\.(\w+)`)
	// Prometheus adds these itself.
	targetLabels = []string{"job", "namespace", "pod"}
)

// expectAlertMetrics fails unless the pods that the PodMonitor selects serve
// every metric that a rule names, with the labels that it matches and shows.
func expectAlertMetrics(t *testing.T, all manifests, s *stage) {
	t.Helper()
	series := scrape(t, all, s)
	for _, r := range all.rules() {
		var labels []string
		for _, match := range exactMatcher.FindAllStringSubmatch(r.Expr, -1) {
			if !slices.Contains(targetLabels, match[1]) {
				labels = append(labels, match[0])
			}
		}
		for _, match := range shownLabel.FindAllStringSubmatch(r.Annotations.Summary, -1) {
			if !slices.Contains(targetLabels, match[1]) {
				labels = append(labels, match[1]+`="`)
			}
		}
		var named string
		for _, name := range metricName.FindAllString(r.Expr, -1) {
			if named += series[name]; series[name] == "" {
				t.Errorf("%s names %s, which no service has", r.Alert, name)
			}
		}
		for _, label := range labels {
			if !strings.Contains(named, label) {
				t.Errorf("%s uses the label %s, which its metrics lack", r.Alert, label)
			}
		}
	}
}

// scrape returns the lines of each metric.
func scrape(t *testing.T, all manifests, s *stage) map[string]string {
	series, monitor := map[string]string{}, all.get("PodMonitor", "sluice")
	endpoint := monitor.Spec.PodMetricsEndpoints[0]
	for _, c := range s.replicas(services...) {
		deployment := all.get("Deployment", c.workload)
		if !monitor.selects(deployment) {
			t.Errorf("%s is not scraped", c.workload)
		}
		for line := range strings.Lines(ok(rig.Get(s.address(c.name, deployment.main().port(endpoint.Port)), endpoint.Path))) {
			if strings.HasPrefix(line, "sluice_") {
				series[metricName.FindString(line)] += line
			}
		}
	}
	return series
}
