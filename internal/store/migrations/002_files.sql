-- What a task's source remembers between runs. A plan notes what each file is.
-- A read notes how far it reached, and that moves only with committed rows.
create table sluice.memos (
    task_id  integer references sluice.tasks on delete cascade,
    reached  boolean,
    name     text,
    value    json not null,
    read_at  timestamptz, -- when the read began
    noted_at timestamptz, -- when its run closed
    primary key (task_id, reached, name)
);

-- What an attempt of an open run has reached, once its pages are committed.
create table sluice.pending_memos (
    run_id  bigint references sluice.runs on delete cascade,
    number  integer,
    attempt integer,
    pages   integer not null,
    memos   json not null,
    primary key (run_id, number, attempt)
);
