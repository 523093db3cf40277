-- Streams record this id, so that they never serve two databases.
create table sluice.instance (id text not null);
insert into sluice.instance values (gen_random_uuid());

-- One row for each target table. Its ledger is sluice.ledger_<id>.
create table sluice.tables (
    id          integer primary key generated always as identity,
    schema_name text not null,
    table_name  text not null,
    -- The table that the ledger describes. A regclass is dumped by name, so a
    -- restored database does not look as if every table had been replaced.
    relation    regclass,
    made        boolean not null default false, -- by Sluice
    key_columns text[] not null default '{}',
    key_types   text[] not null default '{}',
    revision    integer not null default 0,     -- rises with each change that a loader must notice
    filled      boolean not null default false, -- it has held rows since it was last found empty
    emptied_at  timestamptz not null default '-infinity', -- or replaced
    reset_at    timestamptz not null default '-infinity', -- the ledger
    unique (schema_name, table_name)
);

-- The column that each field of a task's source was given.
create table sluice.fields (
    table_id    integer not null references sluice.tables on delete cascade,
    pipeline    text not null,
    task        text not null,
    path        text[] not null,
    column_name text not null,
    added       boolean not null -- by Sluice
);
create index on sluice.fields (table_id);

create table sluice.tasks (
    id           integer primary key generated always as identity,
    pipeline     text not null,
    name         text not null,
    position     integer not null, -- in its file, parents first
    parent       text,
    timezone     text not null,
    table_id     integer references sluice.tables on delete set null,
    scope        jsonb not null default '{}',
    clock        timestamptz not null default '-infinity', -- the last stamp given out
    cursor       timestamptz,
    rewind       timestamptz, -- rows have vanished: the next run moves the cursor back to here
    witness      jsonb,       -- the key and fetched_at of the last row written
    succeeded_at timestamptz,
    unique (pipeline, name)
);

create table sluice.schedules (
    task_id  integer references sluice.tasks on delete cascade,
    reason   text,
    fired_at timestamptz not null,
    due_at   timestamptz,
    primary key (task_id, reason)
);

create table sluice.fetchers (
    id           text primary key,
    host         text not null,
    pid          integer not null,
    service      boolean not null, -- false for the fetcher inside one command
    queue        text not null,
    tasks        integer[] not null,
    fingerprints text[] not null,
    alive_until  timestamptz not null
);

-- A wish for a run. It is done when a run of its own has closed.
create table sluice.requests (
    id         bigint primary key generated always as identity,
    task_id    integer not null references sluice.tasks on delete cascade,
    reason     text not null check (reason in ('asked', 'schedule', 'rescan')),
    options    jsonb not null,
    owner      text, -- the one fetcher that may serve it; null for any service
    not_before timestamptz not null default now(),
    failures   integer not null default 0,
    runs       bigint[] not null default '{}',
    done       boolean not null default false
);
create index on sluice.requests (task_id, id) where not done;

create table sluice.runs (
    id           bigint primary key generated always as identity,
    task_id      integer not null references sluice.tasks on delete cascade,
    request_id   bigint not null,
    owner        text,
    queue        text not null,
    status       text not null default 'open' check (status in ('open', 'succeeded', 'failed', 'held')),
    options      jsonb not null,
    settings     bytea not null, -- sluice.v1.Task
    fingerprint  text not null,
    request      json not null,
    started_at   timestamptz not null,
    closed_at    timestamptz,
    range_from   timestamptz,
    range_to     timestamptz,
    cursor_rule  text not null check (cursor_rule in ('', 'range', 'newest')),
    windows      timestamptz[], -- where each window of a sweep begins
    live_before  bigint[],      -- the rows that were live in each, for the guard
    agreed       boolean not null default false, -- they were just those that the ledger had as live
    segments     integer not null,
    confirmed    boolean not null default false, -- the confirming read has begun
    resumed      boolean not null default false,
    resumable    boolean not null default false,
    hold         text not null default '', -- why it is held
    held_rows    bigint not null default 0, -- what approving would mark
    inserted     bigint not null default 0,
    updated      bigint not null default 0,
    unchanged    bigint not null default 0,
    skipped      bigint not null default 0,
    rejected     bigint not null default 0,
    deleted      bigint not null default 0,
    warnings     text[] not null default '{}',
    error        text not null default ''
);
create unique index runs_one_open on sluice.runs (task_id) where status = 'open';
create index on sluice.runs (task_id, id);
create index on sluice.runs (task_id) where resumable;

create table sluice.segments (
    run_id      bigint references sluice.runs on delete cascade,
    number      integer,
    window_from timestamptz,
    window_to   timestamptz,
    work        jsonb not null, -- for_each values, or the pages to replay
    state       text not null default 'waiting' check (state in ('waiting', 'reading', 'read', 'failed')),
    attempt     integer not null default 0,
    attempt_at  timestamptz,
    fetcher     text,
    lease_until timestamptz,
    short_reads integer not null default 0,
    losses      integer not null default 0,
    -- The rest describes the last attempt, once it has ended.
    pages       integer not null default 0,
    paged       boolean not null default false,
    incomplete  text not null default '',
    partial     text not null default '',
    newest      timestamptz,
    warnings    text[] not null default '{}',
    error       text not null default '',
    primary key (run_id, number)
);
create index on sluice.segments (run_id, number) where state = 'waiting';
create index on sluice.segments (run_id) where state = 'reading';
create index on sluice.segments (run_id) where error <> '';

-- Proof that a batch was committed. There is no foreign key, because batches
-- would queue on their run's row; closing or pruning a run removes them.
create table sluice.receipts (
    run_id     bigint,
    segment    integer,
    attempt    integer,
    page       integer,
    batch      integer,
    batches    integer not null,
    fetched_at timestamptz not null,
    inserted   integer not null,
    updated    integer not null,
    unchanged  integer not null,
    skipped    integer not null,
    rejected   integer not null,
    unkeyed    integer not null, -- of the rejected
    witness    jsonb,
    warnings   text[] not null,
    primary key (run_id, segment, attempt, page, batch)
);

-- Records and values that did not load. One that comes again keeps one row.
create table sluice.rejects (
    task_id     integer references sluice.tasks on delete cascade,
    hash        bytea,
    column_name text, -- empty when the whole record was rejected
    run_id      bigint not null,
    fetched_at  timestamptz not null,
    key         text not null,
    reason      text not null,
    content     bytea not null, -- the record or the value; jsonb would refuse some
    seen_at     timestamptz not null default now(),
    primary key (task_id, hash, column_name)
);
create index on sluice.rejects (seen_at);

-- Applied sweeps. A replay reads them to load a row as deleted.
create table sluice.sweeps (
    run_id     bigint primary key references sluice.runs on delete cascade,
    table_id   integer not null references sluice.tables on delete cascade,
    scope      jsonb not null,
    started_at timestamptz not null,
    within     text not null,
    range_from timestamptz,
    range_to   timestamptz
);
create index on sluice.sweeps (table_id, within, started_at);

-- The parents' values that a for_each task has fetched, with a digest of their rows.
create table sluice.parents (
    task_id        integer references sluice.tasks on delete cascade,
    value          text,
    digest         text,
    fetched_at     timestamptz,
    planned_digest text,
    planned_for    timestamptz, -- the start of the run that is to fetch it
    primary key (task_id, value)
);
create index on sluice.parents (task_id, planned_for) where planned_for is not null;

create table sluice.rates (name text primary key, next_at timestamptz not null);

-- Rotated refresh tokens, encrypted by the fetcher.
create table sluice.tokens (id text primary key, sealed bytea);

-- A record less the field at a path. As in hash.ignore, the path goes through
-- an array to each element, where the operator #- would fail.
create function sluice.without(record jsonb, path text[]) returns jsonb language plpgsql immutable strict as $$
begin
    return case
        when jsonb_typeof(record) = 'array' then (
            select coalesce(jsonb_agg(sluice.without(element, path) order by n), '[]')
            from jsonb_array_elements(record) with ordinality e (element, n))
        when jsonb_typeof(record) <> 'object' or not record ? path[1] then record
        when cardinality(path) = 1 then record - path[1]
        else jsonb_set(record, path[:1], sluice.without(record -> path[1], path[2:]))
    end;
end $$;

-- Every page or batch calls the functions below. A function keeps its plans,
-- also behind PgBouncer, where a prepared statement would not.

-- A task's next time, which is later than all before it.
create function sluice.tick(task integer, out stamp timestamptz) language plpgsql set enable_seqscan = off as $$
begin
    update sluice.tasks set clock = greatest(clock + interval '1 microsecond', clock_timestamp()) where id = task returning clock into stamp;
end $$;

-- The fetched_at of an attempt's next request, or null if it has lost its lease.
-- It does not wait for the disk: any commit that uses the stamp flushes this one too.
create function sluice.stamp(task integer, run bigint, segment integer, try integer) returns timestamptz
language plpgsql set enable_seqscan = off as $$
begin
    perform set_config('synchronous_commit', 'off', true);
    return (select sluice.tick(task) from sluice.segments s join sluice.runs r on r.id = s.run_id
        where (s.run_id, s.number, s.attempt) = (run, segment, try) and s.state = 'reading' and r.status = 'open');
end $$;

-- Whether a batch's run is open and lacks its receipt.
create function sluice.wants(run bigint, run_start timestamptz, integer, integer, integer, integer) returns boolean
language plpgsql set enable_seqscan = off as $$
begin
    return exists (select from sluice.runs where id = run and started_at = run_start and status = 'open')
        and not exists (select from sluice.receipts where (run_id, segment, attempt, page, batch) = (run, $3, $4, $5, $6));
end $$;

-- A text that changes whenever a table is replaced, or its columns or primary key change.
create function sluice.signature(relation oid) returns text language plpgsql stable as $$
begin
    return (select concat(relation, ' ', hashtextextended(string_agg(concat_ws(' ', attname, atttypid, atttypmod), ',' order by attnum), 0),
            ' ', (select indexrelid from pg_index where indrelid = relation and indisprimary))
        from pg_attribute where attrelid = relation and attnum > 0 and not attisdropped);
end $$;
