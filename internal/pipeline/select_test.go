package pipeline

import (
	"strings"
	"testing"
)

func TestSelect(t *testing.T) {
	inFolder(t)
	p := load(t, head+`tasks: {orders: {}, "a[1]": {}, order/lines: {}, members: {}}`)
	for patterns, want := range map[string]string{
		"":                  "orders a[1] order/lines members",
		"members orders":    "orders members",
		"order* orders":     "orders order/lines",
		"a[1]":              "a[1]",
		"?embers order/*es": "order/lines members",
	} {
		tasks, err := p.Select(strings.Fields(patterns))
		if err != nil {
			t.Fatal(err)
		}
		same(t, taskNames(tasks), strings.Fields(want))
	}
	_, err := p.Select([]string{"orders", "memebrs"})
	if err == nil || err.Error() != `no task matches "memebrs"; did you mean "members"?` {
		t.Errorf("got %v", err)
	}
}
