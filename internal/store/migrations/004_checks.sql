-- What is still to follow a closed run. Its task starts no other meanwhile.
alter table sluice.runs
    add column step    text not null default '' check (step in ('', 'checks', 'history', 'models')),
    add column tracked boolean not null default false, -- it noted the keys that it changed
    add column checked boolean not null default false; -- the checks have seen those keys
create index on sluice.runs (task_id) where step <> '';

-- When the task's changes were last passed on.
alter table sluice.tasks add column passed_at timestamptz;
