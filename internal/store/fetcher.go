package store

import (
	"context"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// Lease is how long a fetcher's word holds. It renews it several times within that.
const Lease = 10 * time.Second

// Fetcher is a running fetcher, as it describes itself to the others.
type Fetcher struct {
	ID   string
	Host string
	PID  int
	// Service is false for the fetcher inside one command, which reads only its own runs.
	Service bool
	// Queue is the id of the streams that it publishes to.
	Queue string
	// Tasks and Fingerprints are those of its files, pair by pair.
	Tasks        []int32
	Fingerprints []string
}

// Owner is the owner of the requests and runs that the fetcher serves.
func (f Fetcher) Owner() string {
	if f.Service {
		return ""
	}
	return f.ID
}

// Heartbeat says that a fetcher is alive and renews the leases of its
// attempts. It returns those that it still holds.
func (db *DB) Heartbeat(ctx context.Context, f Fetcher, attempts []Attempt) ([]Attempt, error) {
	return all[Attempt](ctx, db, `
		with alive as (
			insert into sluice.fetchers values ($1, $2, $3, $4, $5, $6, $7, now() + $8)
			on conflict (id) do update set (queue, tasks, fingerprints, alive_until) = ($5, $6, $7, now() + $8)
		)
		update sluice.segments s set lease_until = now() + $8
		from jsonb_to_recordset($9::jsonb) a ("Run" bigint, "Segment" int, "Number" int), sluice.runs r
		where (s.run_id, s.number, s.attempt) = (a."Run", a."Segment", a."Number") and s.state = 'reading'
			and r.id = s.run_id and r.status = 'open'
		returning s.run_id, s.number, s.attempt`,
		f.ID, f.Host, f.PID, f.Service, f.Queue, list(f.Tasks), list(f.Fingerprints), Lease, JSON(list(attempts)))
}

// Neighbour is a fetcher on the same host.
type Neighbour struct {
	ID  string
	PID int
}

// Neighbours lists the fetchers on a host that are taken to be alive.
func (db *DB) Neighbours(ctx context.Context, host string) ([]Neighbour, error) {
	return all[Neighbour](ctx, db, `select id, pid from sluice.fetchers where host = $1 and alive_until > now()`, host)
}

// Retire forgets a fetcher and hands back its segments, so that nobody waits
// for its leases. Retiring one that is alive costs only a second read.
func (db *DB) Retire(ctx context.Context, fetcher string) error {
	batch := &pgx.Batch{}
	batch.Queue(`delete from sluice.fetchers where id = $1`, fetcher)
	batch.Queue(`update sluice.segments set state = 'waiting' where state = 'reading' and fetcher = $1`, fetcher)
	return db.SendBatch(ctx, batch).Close()
}

// Duty is a task of a fetcher that has an open run, a run to follow up, or a request to serve.
type Duty struct {
	Task int32
	// Run is 0 when none is open. The rest describes it.
	Run                       int64
	Owner, Queue, Fingerprint string
	// Tended reports that another live fetcher can go on with it.
	Tended bool
	// Unread reports that segments are left, and Claimable that one of them has no lease.
	Unread, Claimable bool
	// Unfollowed reports that a closed run has a Step left.
	Unfollowed bool
}

// Duties lists what there is to do for a fetcher's tasks, oldest first.
func (db *DB) Duties(ctx context.Context, f Fetcher) ([]Duty, error) {
	return all[Duty](ctx, db, `
		select t.id, coalesce(r.id, 0), coalesce(r.owner, ''), coalesce(r.queue, ''), coalesce(r.fingerprint, ''),
			exists (select from sluice.fetchers f where f.id <> $2 and f.alive_until > now() and (f.id = r.owner
				or r.owner is null and f.service and t.id = any (f.tasks)
					and ($1 <> '' or f.queue = r.queue and r.fingerprint = any (f.fingerprints)))),
			s.waiting or s.lease is not null, s.waiting or coalesce(s.lease < now(), false), `+unfollowed+`
		from unnest($3::int[]) t (id)
		left join sluice.runs r on r.task_id = t.id and r.status = 'open'
		cross join lateral (select
			exists (select from sluice.segments where run_id = r.id and state = 'waiting') waiting,
			(select min(lease_until) from sluice.segments where run_id = r.id and state = 'reading') lease,
			(select min(q.id) from sluice.requests q where r.id is null and q.task_id = t.id and `+ready+`) request) s
		where r.id is not null or s.request is not null or `+unfollowed+`
		order by coalesce(r.request_id, s.request)`, f.Owner(), f.ID, list(f.Tasks))
}

// Reserve takes the next slot of a rate that fetchers share, and returns how long to wait for it.
func (db *DB) Reserve(ctx context.Context, group string, interval time.Duration) (wait time.Duration, err error) {
	err = db.QueryRow(ctx, `insert into sluice.rates as r select $1, clock_timestamp() + $2
		where set_config('synchronous_commit', 'off', true) = 'off'
		on conflict (name) do update set next_at = greatest(r.next_at, clock_timestamp()) + $2
		returning greatest(next_at - $2::interval - clock_timestamp(), '0')`, group, interval).Scan(&wait)
	return wait, err
}

// Rotate replaces a sealed token with what change makes of it. One fetcher at a time does so.
func (db *DB) Rotate(ctx context.Context, id string, change func(sealed []byte) ([]byte, error)) error {
	var next []byte
	err := pgx.BeginFunc(ctx, db, func(tx pgx.Tx) (err error) {
		var sealed []byte
		err = tx.QueryRow(ctx, `insert into sluice.tokens values ($1) on conflict (id) do update set id = $1 returning sealed`, id).Scan(&sealed)
		if err != nil {
			return err
		}
		if next, err = change(sealed); err != nil {
			return err
		}
		_, err = tx.Exec(context.WithoutCancel(ctx), `update sluice.tokens set sealed = $2 where id = $1`, id, next)
		return err
	})
	if err == nil || next == nil {
		return err
	}
	// The provider has spent the old token, so the new one must be kept even so.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	_, err = Patiently(ctx, slog.Default(), func() (pgconn.CommandTag, error) {
		return db.Exec(ctx, `insert into sluice.tokens values ($1, $2) on conflict (id) do update set sealed = $2`, id, next)
	})
	return err
}
