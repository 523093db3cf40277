package pipeline

import (
	"slices"

	"github.com/sluice/sluice/proto/sluicev1"
)

var partitionKey = optional("partition", object(
	required("by", identifier, "The date or time column."),
	required("every", choice(periodNames...), "The period of a partition."),
).defined("partition"), "Gives a new table a native partition for each period of a time column.")

func (r *resolver) partition(owner *node) *sluicev1.Partitioning {
	n := owner.get("partition")
	if !n.sound() {
		return nil
	}
	if key := owner.get("key").texts(); len(key) > 1 && slices.Contains(key, "content_hash") {
		r.fail(n, "cannot go with a key that includes content_hash; for versions, use history.chain")
	}
	return &sluicev1.Partitioning{By: n.get("by").str(), Every: n.get("every").str()}
}
