-- What receivers have been told about a task or a model.
create table sluice.watched (
    pipeline     text,
    name         text,
    since        timestamptz not null,
    troubles     jsonb not null, -- when each began
    succeeded_at timestamptz,
    primary key (pipeline, name)
);

-- Alerts that a receiver has yet to take. It is named, since its URL is a secret.
create table sluice.outbox (
    id           bigint primary key generated always as identity,
    pipeline     text not null,
    receiver     text not null,
    alert        jsonb not null,
    raised_at    timestamptz not null default now(),
    failures     integer not null default 0,
    error        text not null default '',
    due_at       timestamptz not null default now(),
    leased_until timestamptz not null default '-infinity'
);
create index on sluice.outbox (pipeline, receiver, id);

-- The recent posts to each address, which pipelines may share.
create table sluice.posts (
    address       bigint primary key, -- 32 bits of a hash
    made_at       timestamptz[] not null default '{}', -- newest first
    blocked_until timestamptz not null default '-infinity'
);

-- The schemas of sluice diff. Each is also the pipeline of the tasks that load it.
create table sluice.sandboxes (id integer primary key, name text not null unique);
