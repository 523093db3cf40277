package queue

import (
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
)

func TestEveryNameHasASubjectOfItsOwn(t *testing.T) {
	n := newNames("")
	if got := n.subject(kindRaw, "shop-1", "Order_lines"); got != "sluice.raw.shop-1.Order_lines" {
		t.Errorf("plain names give %s", got)
	}
	long := strings.Repeat("订单", 500)
	awkward := []string{"", "a", "A", "a.b", "a_b", "a%2Eb", "a b", "*", ">", "\r\n", "\xff", "订单", long, long + "x", token(long), token("")}
	seen := map[string]bool{}
	for _, pipeline := range awkward {
		for _, task := range awkward {
			subject := n.subject(kindRaw, pipeline, task)
			if seen[subject] || !server.IsValidPublishSubject(subject) || strings.Count(subject, ".") != 3 || len(subject) > headerRoom/2 {
				t.Fatalf("%.20q and %.20q give %q", pipeline, task, subject)
			}
			seen[subject] = true
		}
	}
}
