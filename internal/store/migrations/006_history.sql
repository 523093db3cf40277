-- A period is stored as its first instant or, if it is whole days, as its first date at midnight in UTC.

alter table sluice.runs add column resumed_at timestamptz; -- the last time; its history is of that period

-- One row for each history table.
create table sluice.histories (
    id          integer primary key generated always as identity,
    schema_name text not null,
    table_name  text not null,
    relation    regclass not null,
    source      text not null, -- the task's table
    form        text not null check (form in ('chain', 'incremental', 'full')),
    every       text not null,
    timezone    text not null,
    newest      timestamptz not null default '-infinity', -- the view _latest reads this
    pruned      timestamptz not null default '-infinity', -- the newest period that was dropped
    unique (schema_name, table_name)
);

-- How far each task has recorded its share of a history table.
create table sluice.history_tasks (
    history_id integer references sluice.histories on delete cascade,
    task_id    integer references sluice.tasks on delete cascade,
    scope      jsonb not null,
    newest     timestamptz not null,
    abreast    boolean not null, -- false once changes were passed on without it
    unpruned   bigint,           -- the run that recorded last, until keep has been applied
    primary key (history_id, task_id)
);
create index on sluice.history_tasks (task_id);

-- The partitions that Sluice made. The row of one that was archived outlives it.
create table sluice.partitions (
    history_id integer references sluice.histories on delete cascade,
    period     timestamptz,
    relation   regclass,
    -- In its file's name, so that two databases can share an archive.
    token      text not null default left(gen_random_uuid()::text, 8),
    archive    text not null default '', -- the file's address
    row_count  bigint not null default 0,
    checksum   bigint not null default 0,
    restored   boolean not null default false,
    primary key (history_id, period)
);
