-- What is still to follow a closed run. Its task starts no other meanwhile.
alter table sluice.runs
    add column step    text not null default '' check (step in ('', 'checks', 'history', 'models')),
    add column tracked boolean not null default false, -- it noted the keys that it changed
    add column checked boolean not null default false, -- the checks have seen those keys
    add column records bigint,                         -- in the last read of each segment
    add column checks  jsonb not null default '[]',
    add column models  jsonb not null default '[]';
create index on sluice.runs (task_id) where step <> '';
create index on sluice.runs (task_id) where tracked and not checked;
create index on sluice.runs (task_id, closed_at);

alter table sluice.tasks
    add column listed     boolean not null default true, -- its file has it now
    add column passed_at  timestamptz, -- when its changes were last passed on
    add column checked_at timestamptz,
    add column checks     jsonb not null default '[]';

-- The smallest and the largest total that the source stated during the last attempt.
alter table sluice.segments add stated_least bigint, add stated_most bigint;

-- The key of each record, for the checks that count them.
alter table sluice.receipts add keys text[];

-- What has failed a check of a task or a model, and is not mended. It is a row of
-- the task's table, by key; another row, by hash; or a read, with what was found.
create table sluice.offenders (
    pipeline   text not null,
    owner      text not null,
    check_name text not null,
    run_id     bigint not null, -- that found it
    approved   boolean not null default false,
    range_from timestamptz,
    range_to   timestamptz,
    key        text[],
    hash       bigint,
    excess     bigint,
    expected   text,
    found      text
);
create index on sluice.offenders (pipeline, owner, check_name);

create table sluice.models (
    id         integer primary key generated always as identity,
    pipeline   text not null,
    name       text not null,
    position   integer,        -- after those that it needs; null once it has left the file
    definition bytea not null, -- sluice.v1.Model
    built_from bytea,          -- the definition of what is there
    relation   regclass,
    filled     boolean not null default false,
    built_at   timestamptz,
    -- The last try at building it.
    tried_at   timestamptz,
    run_id     bigint,
    build      jsonb,
    unique (pipeline, name)
);

-- The days of a model that are out of date. Null is all of them, and infinity the rows that have no day.
create table sluice.stale_days (model_id integer not null, day date);
create index on sluice.stale_days (model_id);

-- The days that rows had before a run changed them.
create table sluice.former_days (task_id integer not null, column_name text not null, day date not null);
create index on sluice.former_days (task_id, column_name, day);
