-- How far back each set of streams keeps pages. One database may be served by
-- several, as when a command with its embedded NATS runs beside the services.
create table sluice.queues (id text primary key, kept_from timestamptz not null, seen_at timestamptz not null);
