package store

import (
	"context"

	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/proto/sluicev1"
)

// ActiveSettings returns the settings under which a table is being filled: those
// of each task's last run, if that is open or a live fetcher still has them.
func ActiveSettings(ctx context.Context, q Querier, table int32) ([]*sluicev1.Task, error) {
	rows, _ := q.Query(ctx, `
		select r.settings from sluice.tasks t join sluice.runs r on r.task_id = t.id
		where t.table_id = $1 and (r.status = 'open'
			or r.id = (select max(id) from sluice.runs where task_id = t.id) and (t.id, r.fingerprint) in (
				select u.* from sluice.fetchers f, unnest(f.tasks, f.fingerprints) u where f.alive_until > now()))
		order by t.id`, table)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (*sluicev1.Task, error) {
		var encoded []byte
		if err := row.Scan(&encoded); err != nil {
			return nil, err
		}
		settings := &sluicev1.Task{}
		return settings, proto.Unmarshal(encoded, settings)
	})
}
