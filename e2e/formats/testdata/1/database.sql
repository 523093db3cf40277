SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA sluice;
CREATE FUNCTION sluice.signature(relation oid) RETURNS text
    LANGUAGE plpgsql STABLE
    AS $$
begin
    return (select concat(relation, ' ', hashtextextended(string_agg(concat_ws(' ', attname, atttypid, atttypmod), ',' order by attnum), 0),
            ' ', (select indexrelid from pg_index where indrelid = relation and indisprimary))
        from pg_attribute where attrelid = relation and attnum > 0 and not attisdropped);
end $$;
CREATE FUNCTION sluice.stamp(task integer, run bigint, segment integer, try integer) RETURNS timestamp with time zone
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    AS $$
begin
    perform set_config('synchronous_commit', 'off', true);
    return (select sluice.tick(task) from sluice.segments s join sluice.runs r on r.id = s.run_id
        where (s.run_id, s.number, s.attempt) = (run, segment, try) and s.state = 'reading' and r.status = 'open');
end $$;
CREATE FUNCTION sluice.tick(task integer, OUT stamp timestamp with time zone) RETURNS timestamp with time zone
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    AS $$
begin
    update sluice.tasks set clock = greatest(clock + interval '1 microsecond', clock_timestamp()) where id = task returning clock into stamp;
end $$;
CREATE FUNCTION sluice.wants(run bigint, run_start timestamp with time zone, integer, integer, integer, integer) RETURNS boolean
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    AS $_$
begin
    return exists (select from sluice.runs where id = run and started_at = run_start and status = 'open')
        and not exists (select from sluice.receipts where (run_id, segment, attempt, page, batch) = (run, $3, $4, $5, $6));
end $_$;
CREATE FUNCTION sluice.without(record jsonb, path text[]) RETURNS jsonb
    LANGUAGE plpgsql IMMUTABLE STRICT
    AS $$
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
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.device (
    level text,
    text text,
    payload jsonb,
    content_hash text,
    fetched_at timestamp with time zone,
    is_delete smallint DEFAULT 0 NOT NULL,
    source_file text,
    record_index integer,
    source_position uuid NOT NULL
);
CREATE TABLE public.orders (
    id bigint NOT NULL,
    amount numeric,
    note text,
    site__z bigint,
    site__a jsonb,
    viewed_at bigint,
    payload jsonb,
    content_hash text,
    fetched_at timestamp with time zone,
    is_delete smallint DEFAULT 0 NOT NULL
);
CREATE TABLE public.orders__lines (
    sku text,
    parent_id bigint NOT NULL,
    "position" integer NOT NULL,
    payload jsonb,
    content_hash text,
    fetched_at timestamp with time zone,
    is_delete smallint DEFAULT 0 NOT NULL
);
CREATE TABLE public.orders_chain (
    start_dt date NOT NULL,
    end_dt date NOT NULL,
    id bigint,
    amount numeric,
    note text,
    site__z bigint,
    site__a jsonb,
    viewed_at bigint,
    payload jsonb,
    content_hash text,
    fetched_at timestamp with time zone,
    is_delete smallint
);
CREATE TABLE public.orders_full (
    ds date NOT NULL,
    id bigint,
    amount numeric,
    note text,
    site__z bigint,
    site__a jsonb,
    viewed_at bigint,
    payload jsonb,
    content_hash text,
    fetched_at timestamp with time zone,
    is_delete smallint
)
PARTITION BY LIST (ds);
CREATE TABLE public.orders_full_20250101 (
    ds date NOT NULL,
    id bigint,
    amount numeric,
    note text,
    site__z bigint,
    site__a jsonb,
    viewed_at bigint,
    payload jsonb,
    content_hash text,
    fetched_at timestamp with time zone,
    is_delete smallint,
    CONSTRAINT orders_full_20250101_ds_check CHECK ((ds = '2025-01-01'::date))
);
CREATE TABLE public.orders_full_20250102 (
    ds date NOT NULL,
    id bigint,
    amount numeric,
    note text,
    site__z bigint,
    site__a jsonb,
    viewed_at bigint,
    payload jsonb,
    content_hash text,
    fetched_at timestamp with time zone,
    is_delete smallint,
    CONSTRAINT orders_full_20250102_ds_check CHECK ((ds = '2025-01-02'::date))
);
CREATE TABLE sluice.histories (
    id integer NOT NULL,
    schema_name text NOT NULL,
    table_name text NOT NULL,
    relation regclass NOT NULL,
    source text NOT NULL,
    form text NOT NULL,
    every text NOT NULL,
    timezone text NOT NULL,
    newest timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    pruned timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    CONSTRAINT histories_form_check CHECK ((form = ANY (ARRAY['chain'::text, 'incremental'::text, 'full'::text])))
);
CREATE VIEW public.orders_full_latest AS
 SELECT orders_full.ds,
    orders_full.id,
    orders_full.amount,
    orders_full.note,
    orders_full.site__z,
    orders_full.site__a,
    orders_full.viewed_at,
    orders_full.payload,
    orders_full.content_hash,
    orders_full.fetched_at,
    orders_full.is_delete
   FROM public.orders_full
  WHERE (orders_full.ds = ( SELECT ((histories.newest AT TIME ZONE 'UTC'::text))::date AS timezone
           FROM sluice.histories
          WHERE (histories.id = 3)));
CREATE TABLE public.orders_incremental (
    ds date NOT NULL,
    id bigint,
    amount numeric,
    note text,
    site__z bigint,
    site__a jsonb,
    viewed_at bigint,
    payload jsonb,
    content_hash text,
    fetched_at timestamp with time zone,
    is_delete smallint
)
PARTITION BY LIST (ds);
CREATE TABLE public.orders_incremental_20250101 (
    ds date NOT NULL,
    id bigint,
    amount numeric,
    note text,
    site__z bigint,
    site__a jsonb,
    viewed_at bigint,
    payload jsonb,
    content_hash text,
    fetched_at timestamp with time zone,
    is_delete smallint,
    CONSTRAINT orders_incremental_20250101_ds_check CHECK ((ds = '2025-01-01'::date))
);
CREATE TABLE public.orders_incremental_20250102 (
    ds date NOT NULL,
    id bigint,
    amount numeric,
    note text,
    site__z bigint,
    site__a jsonb,
    viewed_at bigint,
    payload jsonb,
    content_hash text,
    fetched_at timestamp with time zone,
    is_delete smallint,
    CONSTRAINT orders_incremental_20250102_ds_check CHECK ((ds = '2025-01-02'::date))
);
CREATE TABLE public.refunds (
    id text NOT NULL,
    at timestamp with time zone,
    payload jsonb,
    content_hash text,
    fetched_at timestamp with time zone,
    is_delete smallint DEFAULT 0 NOT NULL
);
CREATE TABLE sluice.changes_3 (
    run_id bigint,
    task_id integer,
    k0 bigint
);
CREATE TABLE sluice.fetchers (
    id text NOT NULL,
    host text NOT NULL,
    pid integer NOT NULL,
    service boolean NOT NULL,
    queue text NOT NULL,
    tasks integer[] NOT NULL,
    fingerprints text[] NOT NULL,
    alive_until timestamp with time zone NOT NULL
);
CREATE TABLE sluice.fields (
    table_id integer NOT NULL,
    pipeline text NOT NULL,
    task text NOT NULL,
    path text[] NOT NULL,
    column_name text NOT NULL,
    added boolean NOT NULL
);
CREATE TABLE sluice.former_days (
    task_id integer NOT NULL,
    column_name text NOT NULL,
    day date NOT NULL
);
ALTER TABLE sluice.histories ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME sluice.histories_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE sluice.history_tasks (
    history_id integer NOT NULL,
    task_id integer NOT NULL,
    scope jsonb NOT NULL,
    newest timestamp with time zone NOT NULL,
    abreast boolean NOT NULL,
    unpruned bigint
);
CREATE TABLE sluice.instance (
    id text NOT NULL
);
CREATE TABLE sluice.ledger_1 (
    version timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    seen timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    swept timestamp with time zone,
    "position" integer DEFAULT '-1'::integer NOT NULL,
    flagged boolean DEFAULT false NOT NULL,
    inherited boolean DEFAULT false NOT NULL,
    hash text,
    k0 uuid NOT NULL
)
WITH (fillfactor='50');
CREATE TABLE sluice.ledger_2 (
    version timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    seen timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    swept timestamp with time zone,
    "position" integer DEFAULT '-1'::integer NOT NULL,
    flagged boolean DEFAULT false NOT NULL,
    inherited boolean DEFAULT false NOT NULL,
    hash text,
    k0 text NOT NULL
)
WITH (fillfactor='50');
CREATE TABLE sluice.ledger_3 (
    version timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    seen timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    swept timestamp with time zone,
    "position" integer DEFAULT '-1'::integer NOT NULL,
    flagged boolean DEFAULT false NOT NULL,
    inherited boolean DEFAULT false NOT NULL,
    hash text,
    k0 bigint NOT NULL
)
WITH (fillfactor='50');
CREATE TABLE sluice.ledger_4 (
    version timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    seen timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    swept timestamp with time zone,
    "position" integer DEFAULT '-1'::integer NOT NULL,
    flagged boolean DEFAULT false NOT NULL,
    inherited boolean DEFAULT false NOT NULL,
    hash text,
    k0 bigint NOT NULL,
    k1 integer NOT NULL
)
WITH (fillfactor='50');
CREATE TABLE sluice.memos (
    task_id integer NOT NULL,
    reached boolean NOT NULL,
    name text NOT NULL,
    value json NOT NULL,
    read_at timestamp with time zone,
    noted_at timestamp with time zone
);
CREATE TABLE sluice.migrations (
    version integer NOT NULL,
    applied_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE sluice.models (
    id integer NOT NULL,
    pipeline text NOT NULL,
    name text NOT NULL,
    "position" integer,
    definition bytea NOT NULL,
    built_from bytea,
    relation regclass,
    filled boolean DEFAULT false NOT NULL,
    built_at timestamp with time zone,
    tried_at timestamp with time zone,
    run_id bigint,
    build jsonb
);
ALTER TABLE sluice.models ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME sluice.models_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE sluice.offenders (
    pipeline text NOT NULL,
    owner text NOT NULL,
    check_name text NOT NULL,
    run_id bigint NOT NULL,
    approved boolean DEFAULT false NOT NULL,
    range_from timestamp with time zone,
    range_to timestamp with time zone,
    key text[],
    hash bigint,
    excess bigint,
    expected text,
    found text
);
CREATE TABLE sluice.outbox (
    id bigint NOT NULL,
    pipeline text NOT NULL,
    receiver text NOT NULL,
    alert jsonb NOT NULL,
    raised_at timestamp with time zone DEFAULT now() NOT NULL,
    failures integer DEFAULT 0 NOT NULL,
    error text DEFAULT ''::text NOT NULL,
    due_at timestamp with time zone DEFAULT now() NOT NULL,
    leased_until timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL
);
ALTER TABLE sluice.outbox ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME sluice.outbox_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE sluice.parents (
    task_id integer NOT NULL,
    value text NOT NULL,
    digest text,
    fetched_at timestamp with time zone,
    planned_digest text,
    planned_for timestamp with time zone
);
CREATE TABLE sluice.partitions (
    history_id integer NOT NULL,
    period timestamp with time zone NOT NULL,
    relation regclass,
    token text DEFAULT "left"((gen_random_uuid())::text, 8) NOT NULL,
    archive text DEFAULT ''::text NOT NULL,
    row_count bigint DEFAULT 0 NOT NULL,
    checksum bigint DEFAULT 0 NOT NULL,
    restored boolean DEFAULT false NOT NULL
);
CREATE TABLE sluice.pending_memos (
    run_id bigint NOT NULL,
    number integer NOT NULL,
    attempt integer NOT NULL,
    pages integer NOT NULL,
    memos json NOT NULL
);
CREATE TABLE sluice.posts (
    address bigint NOT NULL,
    made_at timestamp with time zone[] DEFAULT '{}'::timestamp with time zone[] NOT NULL,
    blocked_until timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL
);
CREATE TABLE sluice.queues (
    id text NOT NULL,
    kept_from timestamp with time zone NOT NULL,
    seen_at timestamp with time zone NOT NULL
);
CREATE TABLE sluice.rates (
    name text NOT NULL,
    next_at timestamp with time zone NOT NULL
);
CREATE TABLE sluice.receipts (
    run_id bigint NOT NULL,
    segment integer NOT NULL,
    attempt integer NOT NULL,
    page integer NOT NULL,
    batch integer NOT NULL,
    batches integer NOT NULL,
    fetched_at timestamp with time zone NOT NULL,
    inserted integer NOT NULL,
    updated integer NOT NULL,
    unchanged integer NOT NULL,
    skipped integer NOT NULL,
    rejected integer NOT NULL,
    unkeyed integer NOT NULL,
    witness jsonb,
    warnings text[] NOT NULL,
    keys text[]
);
CREATE TABLE sluice.rejects (
    task_id integer NOT NULL,
    hash bytea NOT NULL,
    column_name text NOT NULL,
    run_id bigint NOT NULL,
    fetched_at timestamp with time zone NOT NULL,
    key text NOT NULL,
    reason text NOT NULL,
    content bytea NOT NULL,
    seen_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE sluice.requests (
    id bigint NOT NULL,
    task_id integer NOT NULL,
    reason text NOT NULL,
    options jsonb NOT NULL,
    owner text,
    not_before timestamp with time zone DEFAULT now() NOT NULL,
    failures integer DEFAULT 0 NOT NULL,
    runs bigint[] DEFAULT '{}'::bigint[] NOT NULL,
    done boolean DEFAULT false NOT NULL,
    CONSTRAINT requests_reason_check CHECK ((reason = ANY (ARRAY['asked'::text, 'schedule'::text, 'rescan'::text])))
);
ALTER TABLE sluice.requests ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME sluice.requests_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE sluice.runs (
    id bigint NOT NULL,
    task_id integer NOT NULL,
    request_id bigint NOT NULL,
    owner text,
    queue text NOT NULL,
    status text DEFAULT 'open'::text NOT NULL,
    options jsonb NOT NULL,
    settings bytea NOT NULL,
    fingerprint text NOT NULL,
    request json NOT NULL,
    started_at timestamp with time zone NOT NULL,
    closed_at timestamp with time zone,
    range_from timestamp with time zone,
    range_to timestamp with time zone,
    cursor_rule text NOT NULL,
    windows timestamp with time zone[],
    live_before bigint[],
    agreed boolean DEFAULT false NOT NULL,
    segments integer NOT NULL,
    confirmed boolean DEFAULT false NOT NULL,
    resumed boolean DEFAULT false NOT NULL,
    resumable boolean DEFAULT false NOT NULL,
    hold text DEFAULT ''::text NOT NULL,
    held_rows bigint DEFAULT 0 NOT NULL,
    inserted bigint DEFAULT 0 NOT NULL,
    updated bigint DEFAULT 0 NOT NULL,
    unchanged bigint DEFAULT 0 NOT NULL,
    skipped bigint DEFAULT 0 NOT NULL,
    rejected bigint DEFAULT 0 NOT NULL,
    deleted bigint DEFAULT 0 NOT NULL,
    warnings text[] DEFAULT '{}'::text[] NOT NULL,
    error text DEFAULT ''::text NOT NULL,
    step text DEFAULT ''::text NOT NULL,
    tracked boolean DEFAULT false NOT NULL,
    checked boolean DEFAULT false NOT NULL,
    records bigint,
    checks jsonb DEFAULT '[]'::jsonb NOT NULL,
    models jsonb DEFAULT '[]'::jsonb NOT NULL,
    resumed_at timestamp with time zone,
    CONSTRAINT runs_cursor_rule_check CHECK ((cursor_rule = ANY (ARRAY[''::text, 'range'::text, 'newest'::text]))),
    CONSTRAINT runs_status_check CHECK ((status = ANY (ARRAY['open'::text, 'succeeded'::text, 'failed'::text, 'held'::text]))),
    CONSTRAINT runs_step_check CHECK ((step = ANY (ARRAY[''::text, 'checks'::text, 'history'::text, 'models'::text])))
);
ALTER TABLE sluice.runs ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME sluice.runs_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE sluice.sandboxes (
    id integer NOT NULL,
    name text NOT NULL
);
CREATE TABLE sluice.schedules (
    task_id integer NOT NULL,
    reason text NOT NULL,
    fired_at timestamp with time zone NOT NULL,
    due_at timestamp with time zone
);
CREATE TABLE sluice.segments (
    run_id bigint NOT NULL,
    number integer NOT NULL,
    window_from timestamp with time zone,
    window_to timestamp with time zone,
    work jsonb NOT NULL,
    state text DEFAULT 'waiting'::text NOT NULL,
    attempt integer DEFAULT 0 NOT NULL,
    attempt_at timestamp with time zone,
    fetcher text,
    lease_until timestamp with time zone,
    short_reads integer DEFAULT 0 NOT NULL,
    losses integer DEFAULT 0 NOT NULL,
    pages integer DEFAULT 0 NOT NULL,
    paged boolean DEFAULT false NOT NULL,
    incomplete text DEFAULT ''::text NOT NULL,
    partial text DEFAULT ''::text NOT NULL,
    newest timestamp with time zone,
    warnings text[] DEFAULT '{}'::text[] NOT NULL,
    error text DEFAULT ''::text NOT NULL,
    source_rows bigint,
    stated_least bigint,
    stated_most bigint,
    CONSTRAINT segments_state_check CHECK ((state = ANY (ARRAY['waiting'::text, 'reading'::text, 'read'::text, 'failed'::text])))
);
CREATE TABLE sluice.stale_days (
    model_id integer NOT NULL,
    day date
);
CREATE TABLE sluice.sweeps (
    run_id bigint NOT NULL,
    table_id integer NOT NULL,
    scope jsonb NOT NULL,
    started_at timestamp with time zone NOT NULL,
    within text NOT NULL,
    range_from timestamp with time zone,
    range_to timestamp with time zone
);
CREATE TABLE sluice.tables (
    id integer NOT NULL,
    schema_name text NOT NULL,
    table_name text NOT NULL,
    relation regclass,
    made boolean DEFAULT false NOT NULL,
    key_columns text[] DEFAULT '{}'::text[] NOT NULL,
    key_types text[] DEFAULT '{}'::text[] NOT NULL,
    revision integer DEFAULT 0 NOT NULL,
    filled boolean DEFAULT false NOT NULL,
    emptied_at timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    reset_at timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL
);
ALTER TABLE sluice.tables ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME sluice.tables_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE sluice.tasks (
    id integer NOT NULL,
    pipeline text NOT NULL,
    name text NOT NULL,
    "position" integer NOT NULL,
    parent text,
    timezone text NOT NULL,
    table_id integer,
    scope jsonb DEFAULT '{}'::jsonb NOT NULL,
    clock timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    cursor timestamp with time zone,
    rewind timestamp with time zone,
    witness jsonb,
    succeeded_at timestamp with time zone,
    listed boolean DEFAULT true NOT NULL,
    passed_at timestamp with time zone,
    checked_at timestamp with time zone,
    checks jsonb DEFAULT '[]'::jsonb NOT NULL
);
ALTER TABLE sluice.tasks ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME sluice.tasks_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE sluice.tokens (
    id text NOT NULL,
    sealed bytea
);
CREATE TABLE sluice.watched (
    pipeline text NOT NULL,
    name text NOT NULL,
    since timestamp with time zone NOT NULL,
    troubles jsonb NOT NULL,
    succeeded_at timestamp with time zone
);
ALTER TABLE ONLY public.orders_full ATTACH PARTITION public.orders_full_20250101 FOR VALUES IN ('2025-01-01');
ALTER TABLE ONLY public.orders_full ATTACH PARTITION public.orders_full_20250102 FOR VALUES IN ('2025-01-02');
ALTER TABLE ONLY public.orders_incremental ATTACH PARTITION public.orders_incremental_20250101 FOR VALUES IN ('2025-01-01');
ALTER TABLE ONLY public.orders_incremental ATTACH PARTITION public.orders_incremental_20250102 FOR VALUES IN ('2025-01-02');
INSERT INTO public.device VALUES ('INFO', 'door opened', '{"text": "door opened", "level": "INFO"}', 'e9009a256ee4744c41788b8aa9b3bfd0327ce3e891331d3a47a1b06027751166', '2027-01-01 05:51:14.803759+00', 0, 'device.log', 0, '9c9bd52b-b209-0400-0000-00015700aceb');
INSERT INTO public.device VALUES ('INFO', 'door opened', '{"text": "door opened", "level": "INFO"}', 'e9009a256ee4744c41788b8aa9b3bfd0327ce3e891331d3a47a1b06027751166', '2027-01-01 05:51:14.803759+00', 0, 'device.log', 1, '9c9bd52b-b209-0400-0000-0002df170310');
INSERT INTO public.device VALUES ('WARN', 'slot 12 jammed', '{"text": "slot 12 jammed", "level": "WARN"}', '3a9af3817f4c73d7e1749f101efbf1d9ca69bd758b8a9342a2b5c15be22bf65c', '2027-01-01 05:51:14.803759+00', 0, 'device.log', 2, '9c9bd52b-b209-0400-0000-00031c70ff48');
INSERT INTO public.orders VALUES (9007199254740993, 12.50, '台球é
', 1, '[1000]', 1, '{"id": 9007199254740993, "note": "台球é\n", "site": {"a": [1000], "z": 1}, "lines": [{"sku": "a"}, {"sku": "b"}], "amount": 12.50, "viewedAt": 1}', 'cb5fde42725f793eb9045625fda0c86e9b92d9030defd42293d30cbd15eb4c25', '2027-01-01 05:51:14.800002+00', 0);
INSERT INTO public.orders VALUES (2, 2, NULL, NULL, NULL, NULL, '{"id": 2, "amount": 2}', '09c14f172e8ffeb6c7e3ee00376ae3287e8eb65c9dbd382bcfb52f51e09b89b8', '2027-01-01 05:51:14.958405+00', 0);
INSERT INTO public.orders VALUES (3, 3, NULL, NULL, NULL, NULL, '{"id": 3, "amount": 3}', 'd3b5642de80c730c73f513a90a5a09d94c65b14ebeeb027842fbb6b9e8c275c8', '2027-01-01 05:51:14.800002+00', 1);
INSERT INTO public.orders__lines VALUES ('a', 9007199254740993, 0, '{"sku": "a"}', '4ff75ed514c3a3ceb1483b9e153c34be929a7cc7fde008a16761cac1d8b1ca33', '2027-01-01 05:51:14.800002+00', 0);
INSERT INTO public.orders__lines VALUES ('b', 9007199254740993, 1, '{"sku": "b"}', 'ad254174d41530d1c2df4215f1f821084b97beedcae128aeded0969a97d12306', '2027-01-01 05:51:14.800002+00', 0);
INSERT INTO public.orders_chain VALUES ('2025-01-01', '3000-12-31', 9007199254740993, 12.50, '台球é
', 1, '[1000]', 1, '{"id": 9007199254740993, "note": "台球é\n", "site": {"a": [1000], "z": 1}, "lines": [{"sku": "a"}, {"sku": "b"}], "amount": 12.50, "viewedAt": 1}', 'cb5fde42725f793eb9045625fda0c86e9b92d9030defd42293d30cbd15eb4c25', '2027-01-01 05:51:14.800002+00', 0);
INSERT INTO public.orders_chain VALUES ('2025-01-01', '2025-01-02', 2, 1, NULL, NULL, NULL, NULL, '{"id": 2, "amount": 1}', '5143795d15c038a3849b22fbec1a448e61359d815ac1aeb259d4568e55307233', '2027-01-01 05:51:14.800002+00', 0);
INSERT INTO public.orders_chain VALUES ('2025-01-02', '3000-12-31', 2, 2, NULL, NULL, NULL, NULL, '{"id": 2, "amount": 2}', '09c14f172e8ffeb6c7e3ee00376ae3287e8eb65c9dbd382bcfb52f51e09b89b8', '2027-01-01 05:51:14.958405+00', 0);
INSERT INTO public.orders_chain VALUES ('2025-01-01', '2025-01-02', 3, 3, NULL, NULL, NULL, NULL, '{"id": 3, "amount": 3}', 'd3b5642de80c730c73f513a90a5a09d94c65b14ebeeb027842fbb6b9e8c275c8', '2027-01-01 05:51:14.800002+00', 0);
INSERT INTO public.orders_full_20250101 VALUES ('2025-01-01', 2, 1, NULL, NULL, NULL, NULL, '{"id": 2, "amount": 1}', '5143795d15c038a3849b22fbec1a448e61359d815ac1aeb259d4568e55307233', '2027-01-01 05:51:14.800002+00', 0);
INSERT INTO public.orders_full_20250101 VALUES ('2025-01-01', 3, 3, NULL, NULL, NULL, NULL, '{"id": 3, "amount": 3}', 'd3b5642de80c730c73f513a90a5a09d94c65b14ebeeb027842fbb6b9e8c275c8', '2027-01-01 05:51:14.800002+00', 0);
INSERT INTO public.orders_full_20250101 VALUES ('2025-01-01', 9007199254740993, 12.50, '台球é
', 1, '[1000]', 1, '{"id": 9007199254740993, "note": "台球é\n", "site": {"a": [1000], "z": 1}, "lines": [{"sku": "a"}, {"sku": "b"}], "amount": 12.50, "viewedAt": 1}', 'cb5fde42725f793eb9045625fda0c86e9b92d9030defd42293d30cbd15eb4c25', '2027-01-01 05:51:14.800002+00', 0);
INSERT INTO public.orders_full_20250102 VALUES ('2025-01-02', 9007199254740993, 12.50, '台球é
', 1, '[1000]', 1, '{"id": 9007199254740993, "note": "台球é\n", "site": {"a": [1000], "z": 1}, "lines": [{"sku": "a"}, {"sku": "b"}], "amount": 12.50, "viewedAt": 1}', 'cb5fde42725f793eb9045625fda0c86e9b92d9030defd42293d30cbd15eb4c25', '2027-01-01 05:51:14.800002+00', 0);
INSERT INTO public.orders_full_20250102 VALUES ('2025-01-02', 2, 2, NULL, NULL, NULL, NULL, '{"id": 2, "amount": 2}', '09c14f172e8ffeb6c7e3ee00376ae3287e8eb65c9dbd382bcfb52f51e09b89b8', '2027-01-01 05:51:14.958405+00', 0);
INSERT INTO public.orders_incremental_20250101 VALUES ('2025-01-01', 2, 1, NULL, NULL, NULL, NULL, '{"id": 2, "amount": 1}', '5143795d15c038a3849b22fbec1a448e61359d815ac1aeb259d4568e55307233', '2027-01-01 05:51:14.800002+00', 0);
INSERT INTO public.orders_incremental_20250101 VALUES ('2025-01-01', 3, 3, NULL, NULL, NULL, NULL, '{"id": 3, "amount": 3}', 'd3b5642de80c730c73f513a90a5a09d94c65b14ebeeb027842fbb6b9e8c275c8', '2027-01-01 05:51:14.800002+00', 0);
INSERT INTO public.orders_incremental_20250101 VALUES ('2025-01-01', 9007199254740993, 12.50, '台球é
', 1, '[1000]', 1, '{"id": 9007199254740993, "note": "台球é\n", "site": {"a": [1000], "z": 1}, "lines": [{"sku": "a"}, {"sku": "b"}], "amount": 12.50, "viewedAt": 1}', 'cb5fde42725f793eb9045625fda0c86e9b92d9030defd42293d30cbd15eb4c25', '2027-01-01 05:51:14.800002+00', 0);
INSERT INTO public.orders_incremental_20250102 VALUES ('2025-01-02', 2, 2, NULL, NULL, NULL, NULL, '{"id": 2, "amount": 2}', '09c14f172e8ffeb6c7e3ee00376ae3287e8eb65c9dbd382bcfb52f51e09b89b8', '2027-01-01 05:51:14.958405+00', 0);
INSERT INTO public.orders_incremental_20250102 VALUES ('2025-01-02', 3, 3, NULL, NULL, NULL, NULL, '{"id": 3, "amount": 3}', 'd3b5642de80c730c73f513a90a5a09d94c65b14ebeeb027842fbb6b9e8c275c8', '2027-01-01 05:51:14.800002+00', 1);
INSERT INTO public.refunds VALUES ('r-1', '2025-01-01 00:00:00+00', '{"at": "2025-01-01 08:00:00", "id": "r-1"}', 'fba18a87fa22807cae5c2428109de95629f3dd2b8409254aa99a6ec1fd76a826', '2027-01-01 05:51:14.807046+00', 0);
INSERT INTO sluice.fields VALUES (3, 'shop', 'orders', '{id}', 'id', true);
INSERT INTO sluice.fields VALUES (3, 'shop', 'orders', '{amount}', 'amount', true);
INSERT INTO sluice.fields VALUES (3, 'shop', 'orders', '{note}', 'note', true);
INSERT INTO sluice.fields VALUES (3, 'shop', 'orders', '{site,z}', 'site__z', true);
INSERT INTO sluice.fields VALUES (3, 'shop', 'orders', '{site,a}', 'site__a', true);
INSERT INTO sluice.fields VALUES (3, 'shop', 'orders', '{viewedAt}', 'viewed_at', true);
INSERT INTO sluice.fields VALUES (1, 'shop', 'device', '{level}', 'level', true);
INSERT INTO sluice.fields VALUES (1, 'shop', 'device', '{text}', 'text', true);
INSERT INTO sluice.fields VALUES (2, 'shop', 'refunds', '{id}', 'id', true);
INSERT INTO sluice.fields VALUES (2, 'shop', 'refunds', '{at}', 'at', true);
INSERT INTO sluice.fields VALUES (4, 'shop', 'orders', '{sku}', 'sku', true);
INSERT INTO sluice.histories OVERRIDING SYSTEM VALUE VALUES (1, 'public', 'orders_chain', 'public.orders_chain', 'orders', 'chain', 'day', 'Asia/Shanghai', '2025-01-02 00:00:00+00', '-infinity');
INSERT INTO sluice.histories OVERRIDING SYSTEM VALUE VALUES (2, 'public', 'orders_incremental', 'public.orders_incremental', 'orders', 'incremental', 'day', 'Asia/Shanghai', '2025-01-02 00:00:00+00', '-infinity');
INSERT INTO sluice.histories OVERRIDING SYSTEM VALUE VALUES (3, 'public', 'orders_full', 'public.orders_full', 'orders', 'full', 'day', 'Asia/Shanghai', '2025-01-02 00:00:00+00', '-infinity');
INSERT INTO sluice.history_tasks VALUES (1, 1, '{}', '2025-01-02 00:00:00+00', true, 8);
INSERT INTO sluice.history_tasks VALUES (2, 1, '{}', '2025-01-02 00:00:00+00', true, 8);
INSERT INTO sluice.history_tasks VALUES (3, 1, '{}', '2025-01-02 00:00:00+00', true, 8);
INSERT INTO sluice.instance VALUES ('f5643c7d-11b4-4966-b279-c63589237986');
INSERT INTO sluice.ledger_1 VALUES ('2027-01-01 05:51:14.803759+00', '2027-01-01 05:51:14.803759+00', NULL, 0, false, false, NULL, '9c9bd52b-b209-0400-0000-00015700aceb');
INSERT INTO sluice.ledger_1 VALUES ('2027-01-01 05:51:14.803759+00', '2027-01-01 05:51:14.803759+00', NULL, 1, false, false, NULL, '9c9bd52b-b209-0400-0000-0002df170310');
INSERT INTO sluice.ledger_1 VALUES ('2027-01-01 05:51:14.803759+00', '2027-01-01 05:51:14.803759+00', NULL, 2, false, false, NULL, '9c9bd52b-b209-0400-0000-00031c70ff48');
INSERT INTO sluice.ledger_2 VALUES ('2027-01-01 05:51:15.082458+00', '2027-01-01 05:51:15.082458+00', NULL, 0, false, false, NULL, 'r-1');
INSERT INTO sluice.ledger_3 VALUES ('2027-01-01 05:51:15.073474+00', '2027-01-01 05:51:15.073474+00', NULL, 1, false, false, NULL, 2);
INSERT INTO sluice.ledger_3 VALUES ('2027-01-01 05:51:15.073474+00', '2027-01-01 05:51:15.073474+00', NULL, 0, false, false, NULL, 9007199254740993);
INSERT INTO sluice.ledger_3 VALUES ('2027-01-01 05:51:14.958405+00', '2027-01-01 05:51:14.958405+00', '2027-01-01 05:51:15.059723+00', 2, false, false, NULL, 3);
INSERT INTO sluice.ledger_4 VALUES ('2027-01-01 05:51:15.073474+00', '2027-01-01 05:51:15.073474+00', NULL, 0, false, false, NULL, 9007199254740993, 0);
INSERT INTO sluice.ledger_4 VALUES ('2027-01-01 05:51:15.073474+00', '2027-01-01 05:51:15.073474+00', NULL, 0, false, false, NULL, 9007199254740993, 1);
INSERT INTO sluice.memos VALUES (3, false, 'file:"device.log"', '{"stat":{"size":54,"modified":1798782672910468888,"changed":1798782672910468888},"log":"log:1e68d622f8f7ffdf-0","edges":{"head":2191236664409980895,"end":54,"tail":3858353420},"size":54}', NULL, NULL);
INSERT INTO sluice.memos VALUES (3, false, 'log:1e68d622f8f7ffdf-0', '{"head":2191236664409980895,"end":54,"tail":3858353420,"marks":"Q3F45CQSR+3l+c0M","number":0}', NULL, NULL);
INSERT INTO sluice.memos VALUES (3, true, 'log:1e68d622f8f7ffdf-0', '{"settings":"d381b899ea690b0e2190cbafb80147f8","offset":54,"lines":3,"records":3,"chain":477167432,"seen":54}', '2027-01-01 05:51:14.800694+00', '2027-01-01 05:51:14.837643+00');
INSERT INTO sluice.migrations VALUES (1, '2027-01-01 05:51:14.728861+00');
INSERT INTO sluice.migrations VALUES (2, '2027-01-01 05:51:14.728861+00');
INSERT INTO sluice.migrations VALUES (3, '2027-01-01 05:51:14.728861+00');
INSERT INTO sluice.migrations VALUES (4, '2027-01-01 05:51:14.728861+00');
INSERT INTO sluice.migrations VALUES (5, '2027-01-01 05:51:14.728861+00');
INSERT INTO sluice.migrations VALUES (6, '2027-01-01 05:51:14.728861+00');
INSERT INTO sluice.migrations VALUES (7, '2027-01-01 05:51:14.728861+00');
INSERT INTO sluice.partitions VALUES (2, '2025-01-01 00:00:00+00', 'public.orders_incremental_20250101', '1334be4c', '', 0, 0, false);
INSERT INTO sluice.partitions VALUES (3, '2025-01-01 00:00:00+00', 'public.orders_full_20250101', 'e631bc08', '', 0, 0, false);
INSERT INTO sluice.partitions VALUES (2, '2025-01-02 00:00:00+00', 'public.orders_incremental_20250102', '36f7d7a5', '', 0, 0, false);
INSERT INTO sluice.partitions VALUES (3, '2025-01-02 00:00:00+00', 'public.orders_full_20250102', '5c7e82f8', '', 0, 0, false);
INSERT INTO sluice.queues VALUES ('XFWQXM47IKHHRWDWUGFA3WMAWQ', '2027-01-01 05:51:14.801313+00', '2027-01-01 05:51:15.039021+00');
INSERT INTO sluice.rejects VALUES (1, '\x3f5e2fc00aa466f0983fe194e1a11594358bc888f4609c7ac82e3409c7cb750b', '', 2, '2027-01-01 05:51:14.800002+00', '', 'the record has no key id. If another field identifies it, name that in key; if none does, set key: content, or key: position for a file', '\x7b22616d6f756e74223a20347d', '2027-01-01 05:51:14.831779+00');
INSERT INTO sluice.requests OVERRIDING SYSTEM VALUE VALUES (3, 3, 'asked', '{"date": "2024-12-31T16:00:00Z"}', 'MRM5KXCVUDYAAHCE4Z2QZGZ2QF', '2027-01-01 05:51:14.772081+00', 0, '{1}', true);
INSERT INTO sluice.requests OVERRIDING SYSTEM VALUE VALUES (2, 2, 'asked', '{"date": "2024-12-31T16:00:00Z"}', 'MRM5KXCVUDYAAHCE4Z2QZGZ2QF', '2027-01-01 05:51:14.772081+00', 0, '{3}', true);
INSERT INTO sluice.requests OVERRIDING SYSTEM VALUE VALUES (1, 1, 'asked', '{"date": "2024-12-31T16:00:00Z"}', 'MRM5KXCVUDYAAHCE4Z2QZGZ2QF', '2027-01-01 05:51:14.772081+00', 0, '{2}', true);
INSERT INTO sluice.requests OVERRIDING SYSTEM VALUE VALUES (6, 3, 'asked', '{"date": "2025-01-01T16:00:00Z"}', 'MA4TT5OFHTLHJ6RAIJKC2F7CRO', '2027-01-01 05:51:14.91589+00', 0, '{4}', true);
INSERT INTO sluice.requests OVERRIDING SYSTEM VALUE VALUES (5, 2, 'asked', '{"date": "2025-01-01T16:00:00Z"}', 'MA4TT5OFHTLHJ6RAIJKC2F7CRO', '2027-01-01 05:51:14.91589+00', 0, '{5}', true);
INSERT INTO sluice.requests OVERRIDING SYSTEM VALUE VALUES (4, 1, 'asked', '{"date": "2025-01-01T16:00:00Z"}', 'MA4TT5OFHTLHJ6RAIJKC2F7CRO', '2027-01-01 05:51:14.91589+00', 0, '{6}', true);
INSERT INTO sluice.requests OVERRIDING SYSTEM VALUE VALUES (9, 3, 'asked', '{"date": "2025-01-01T16:00:00Z"}', '72VMZEKQNS57VVBFBY2LK4QFPW', '2027-01-01 05:51:15.039764+00', 0, '{7}', true);
INSERT INTO sluice.requests OVERRIDING SYSTEM VALUE VALUES (8, 2, 'asked', '{"date": "2025-01-01T16:00:00Z"}', '72VMZEKQNS57VVBFBY2LK4QFPW', '2027-01-01 05:51:15.039764+00', 0, '{9}', true);
INSERT INTO sluice.requests OVERRIDING SYSTEM VALUE VALUES (7, 1, 'asked', '{"date": "2025-01-01T16:00:00Z"}', '72VMZEKQNS57VVBFBY2LK4QFPW', '2027-01-01 05:51:15.039764+00', 0, '{8}', true);
INSERT INTO sluice.runs OVERRIDING SYSTEM VALUE VALUES (1, 3, 3, 'MRM5KXCVUDYAAHCE4Z2QZGZ2QF', 'XFWQXM47IKHHRWDWUGFA3WMAWQ', 'succeeded', '{"date": "2024-12-31T16:00:00Z"}', '\x0a0473686f7012066465766963651a0d417369612f5368616e6768616922002a6c0a067075626c69631206646576696365200252077061796c6f6164520c636f6e74656e745f68617368520a666574636865645f6174520969735f64656c657465520b736f757263655f66696c65520c7265636f72645f696e646578520f736f757263655f706f736974696f6e', 'd381b899ea690b0e2190cbafb80147f8', '{"method":"READ","path":"device.log","params":{}}', '2027-01-01 05:51:14.781276+00', '2027-01-01 05:51:14.836781+00', NULL, NULL, '', '{}', '{}', false, 1, false, false, false, '', 0, 3, 0, 0, 0, 0, 0, '{}', '', '', false, false, NULL, '[]', '[]', NULL);
INSERT INTO sluice.runs OVERRIDING SYSTEM VALUE VALUES (3, 2, 2, 'MRM5KXCVUDYAAHCE4Z2QZGZ2QF', 'XFWQXM47IKHHRWDWUGFA3WMAWQ', 'succeeded', '{"date": "2024-12-31T16:00:00Z"}', '\x0a0473686f701207726566756e64731a0d417369612f5368616e6768616922002a3f0a067075626c69631207726566756e647352077061796c6f6164520c636f6e74656e745f68617368520a666574636865645f6174520969735f64656c657465', 'cc17c2101d5b1e61e67b02e2d0a7caaf', '{"method":"GET","path":"/refunds","params":{}}', '2027-01-01 05:51:14.796258+00', '2027-01-01 05:51:14.840552+00', '2024-12-31 16:00:00+00', '2027-01-01 05:51:14+00', 'range', '{}', '{}', false, 1, false, false, false, '', 0, 1, 0, 0, 0, 0, 0, '{}', '', '', false, false, NULL, '[]', '[]', NULL);
INSERT INTO sluice.runs OVERRIDING SYSTEM VALUE VALUES (2, 1, 1, 'MRM5KXCVUDYAAHCE4Z2QZGZ2QF', 'XFWQXM47IKHHRWDWUGFA3WMAWQ', 'succeeded', '{"date": "2024-12-31T16:00:00Z"}', '\x0a0473686f7012066f72646572731a0d417369612f5368616e6768616922222a08766965776564417432160a056c696e6573120d6f72646572735f5f6c696e65732a4c0a067075626c696312066f7264657273420911333333333333d33f52077061796c6f6164520c636f6e74656e745f68617368520a666574636865645f6174520969735f64656c657465a0010152240a0f726f7720616d6f756e74203e3d20301880c6868f015a0b616d6f756e74203e3d20305a150801120c6f72646572735f636861696e1a036461795a1b080212126f72646572735f696e6372656d656e74616c1a036461795a140803120b6f72646572735f66756c6c1a03646179', '29efdafc9e6dc2f970dec4bb0abeb932', '{"method":"GET","path":"/orders","params":{}}', '2027-01-01 05:51:14.793382+00', '2027-01-01 05:51:14.848718+00', NULL, NULL, '', '{}', '{0}', false, 1, false, false, false, '', 0, 3, 0, 0, 0, 1, 0, '{"1 of 4 records were rejected. See why with: sluice rejects"}', '', '', true, true, 4, '[{"rows": 0, "check": "row amount >= 0", "found": "0 bad rows among 3 rows", "result": "passed", "seconds": 0.001, "expected": "no row that breaks it", "severity": "hold"}]', '[]', NULL);
INSERT INTO sluice.runs OVERRIDING SYSTEM VALUE VALUES (4, 3, 6, 'MA4TT5OFHTLHJ6RAIJKC2F7CRO', 'XFWQXM47IKHHRWDWUGFA3WMAWQ', 'succeeded', '{"date": "2025-01-01T16:00:00Z"}', '\x0a0473686f7012066465766963651a0d417369612f5368616e6768616922002a6c0a067075626c69631206646576696365200252077061796c6f6164520c636f6e74656e745f68617368520a666574636865645f6174520969735f64656c657465520b736f757263655f66696c65520c7265636f72645f696e646578520f736f757263655f706f736974696f6e', 'd381b899ea690b0e2190cbafb80147f8', '{"method":"READ","path":"device.log","params":{}}', '2027-01-01 05:51:14.931713+00', '2027-01-01 05:51:14.943459+00', NULL, NULL, '', '{}', '{}', false, 0, false, false, false, '', 0, 0, 0, 0, 0, 0, 0, '{}', '', '', false, false, NULL, '[]', '[]', NULL);
INSERT INTO sluice.runs OVERRIDING SYSTEM VALUE VALUES (5, 2, 5, 'MA4TT5OFHTLHJ6RAIJKC2F7CRO', 'XFWQXM47IKHHRWDWUGFA3WMAWQ', 'succeeded', '{"date": "2025-01-01T16:00:00Z"}', '\x0a0473686f701207726566756e64731a0d417369612f5368616e6768616922002a3f0a067075626c69631207726566756e647352077061796c6f6164520c636f6e74656e745f68617368520a666574636865645f6174520969735f64656c657465', 'cc17c2101d5b1e61e67b02e2d0a7caaf', '{"method":"GET","path":"/refunds","params":{}}', '2027-01-01 05:51:14.942157+00', '2027-01-01 05:51:14.954075+00', '2027-01-01 05:51:14+00', '2027-01-01 05:51:14+00', 'range', '{}', '{}', false, 0, false, false, false, '', 0, 0, 0, 0, 0, 0, 0, '{}', '', '', false, false, NULL, '[]', '[]', NULL);
INSERT INTO sluice.runs OVERRIDING SYSTEM VALUE VALUES (9, 2, 8, '72VMZEKQNS57VVBFBY2LK4QFPW', 'XFWQXM47IKHHRWDWUGFA3WMAWQ', 'succeeded', '{"date": "2025-01-01T16:00:00Z"}', '\x0a0473686f701207726566756e64731a0d417369612f5368616e6768616922002a3f0a067075626c69631207726566756e647352077061796c6f6164520c636f6e74656e745f68617368520a666574636865645f6174520969735f64656c657465', 'cc17c2101d5b1e61e67b02e2d0a7caaf', '{"method":"GET","path":"/refunds","params":{}}', '2027-01-01 05:51:15.064107+00', '2027-01-01 05:51:15.100539+00', '2027-01-01 05:51:14+00', '2027-01-01 05:51:15+00', 'range', '{}', '{}', false, 1, false, false, false, '', 0, 0, 0, 1, 0, 0, 0, '{}', '', '', false, false, NULL, '[]', '[]', NULL);
INSERT INTO sluice.runs OVERRIDING SYSTEM VALUE VALUES (6, 1, 4, 'MA4TT5OFHTLHJ6RAIJKC2F7CRO', 'XFWQXM47IKHHRWDWUGFA3WMAWQ', 'succeeded', '{"date": "2025-01-01T16:00:00Z"}', '\x0a0473686f7012066f72646572731a0d417369612f5368616e6768616922222a08766965776564417432160a056c696e6573120d6f72646572735f5f6c696e65732a4c0a067075626c696312066f7264657273420911333333333333d33f52077061796c6f6164520c636f6e74656e745f68617368520a666574636865645f6174520969735f64656c657465a0010152240a0f726f7720616d6f756e74203e3d20301880c6868f015a0b616d6f756e74203e3d20305a150801120c6f72646572735f636861696e1a036461795a1b080212126f72646572735f696e6372656d656e74616c1a036461795a140803120b6f72646572735f66756c6c1a03646179', '29efdafc9e6dc2f970dec4bb0abeb932', '{"method":"GET","path":"/orders","params":{}}', '2027-01-01 05:51:14.943837+00', '2027-01-01 05:51:14.976363+00', NULL, NULL, '', '{}', '{3}', true, 1, false, false, false, '', 0, 0, 1, 2, 0, 0, 0, '{}', '', '', true, true, 3, '[{"rows": 0, "check": "row amount >= 0", "found": "0 bad rows among 1 row", "result": "passed", "seconds": 0.001, "expected": "no row that breaks it", "severity": "hold"}]', '[]', NULL);
INSERT INTO sluice.runs OVERRIDING SYSTEM VALUE VALUES (7, 3, 9, '72VMZEKQNS57VVBFBY2LK4QFPW', 'XFWQXM47IKHHRWDWUGFA3WMAWQ', 'succeeded', '{"date": "2025-01-01T16:00:00Z"}', '\x0a0473686f7012066465766963651a0d417369612f5368616e6768616922002a6c0a067075626c69631206646576696365200252077061796c6f6164520c636f6e74656e745f68617368520a666574636865645f6174520969735f64656c657465520b736f757263655f66696c65520c7265636f72645f696e646578520f736f757263655f706f736974696f6e', 'd381b899ea690b0e2190cbafb80147f8', '{"method":"READ","path":"device.log","params":{}}', '2027-01-01 05:51:15.056794+00', '2027-01-01 05:51:15.090043+00', NULL, NULL, '', '{}', '{}', false, 0, false, false, false, '', 0, 0, 0, 0, 0, 0, 0, '{}', '', '', false, false, NULL, '[]', '[]', NULL);
INSERT INTO sluice.runs OVERRIDING SYSTEM VALUE VALUES (8, 1, 7, '72VMZEKQNS57VVBFBY2LK4QFPW', 'XFWQXM47IKHHRWDWUGFA3WMAWQ', 'succeeded', '{"date": "2025-01-01T16:00:00Z"}', '\x0a0473686f7012066f72646572731a0d417369612f5368616e6768616922222a08766965776564417432160a056c696e6573120d6f72646572735f5f6c696e65732a4c0a067075626c696312066f7264657273420911333333333333d33f52077061796c6f6164520c636f6e74656e745f68617368520a666574636865645f6174520969735f64656c657465a0010152240a0f726f7720616d6f756e74203e3d20301880c6868f015a0b616d6f756e74203e3d20305a150801120c6f72646572735f636861696e1a036461795a1b080212126f72646572735f696e6372656d656e74616c1a036461795a140803120b6f72646572735f66756c6c1a03646179', '29efdafc9e6dc2f970dec4bb0abeb932', '{"method":"GET","path":"/orders","params":{}}', '2027-01-01 05:51:15.059723+00', '2027-01-01 05:51:15.105568+00', NULL, NULL, '', '{}', '{3}', true, 1, false, false, false, '', 0, 0, 0, 2, 0, 0, 1, '{}', '', '', true, true, 2, '[{"rows": 0, "check": "row amount >= 0", "found": "0 bad rows among 0 rows", "result": "passed", "seconds": 0.001, "expected": "no row that breaks it", "severity": "hold"}]', '[]', NULL);
INSERT INTO sluice.segments VALUES (2, 0, NULL, NULL, '{}', 'read', 1, '2027-01-01 05:51:14.79938+00', 'MRM5KXCVUDYAAHCE4Z2QZGZ2QF', '2027-01-01 05:51:24.798887+00', 0, 0, 1, false, '', '', NULL, '{}', '', NULL, NULL, NULL);
INSERT INTO sluice.segments VALUES (1, 0, NULL, NULL, '{"lot": "device.log", "data": {"log": {"to": 54, "log": "log:1e68d622f8f7ffdf-0", "from": {"seen": 0, "chain": 0, "lines": 0, "offset": 0, "records": 0, "settings": "d381b899ea690b0e2190cbafb80147f8"}, "edges": {"end": 54, "head": 2191236664409980895, "tail": 3858353420}}, "name": "ZGV2aWNlLmxvZw=="}}', 'read', 1, '2027-01-01 05:51:14.800694+00', 'MRM5KXCVUDYAAHCE4Z2QZGZ2QF', '2027-01-01 05:51:24.80027+00', 0, 0, 1, false, '', '', NULL, '{}', '', NULL, NULL, NULL);
INSERT INTO sluice.segments VALUES (3, 0, '2024-12-31 16:00:00+00', '2027-01-01 05:51:14+00', '{}', 'read', 1, '2027-01-01 05:51:14.804689+00', 'MRM5KXCVUDYAAHCE4Z2QZGZ2QF', '2027-01-01 05:51:24.803734+00', 0, 0, 1, false, '', '', NULL, '{}', '', NULL, NULL, NULL);
INSERT INTO sluice.segments VALUES (6, 0, NULL, NULL, '{}', 'read', 1, '2027-01-01 05:51:14.956618+00', 'MA4TT5OFHTLHJ6RAIJKC2F7CRO', '2027-01-01 05:51:24.956169+00', 0, 0, 1, false, '', '', NULL, '{}', '', NULL, NULL, NULL);
INSERT INTO sluice.segments VALUES (8, 0, NULL, NULL, '{}', 'read', 1, '2027-01-01 05:51:15.071953+00', '72VMZEKQNS57VVBFBY2LK4QFPW', '2027-01-01 05:51:25.071596+00', 0, 0, 1, false, '', '', NULL, '{}', '', NULL, NULL, NULL);
INSERT INTO sluice.segments VALUES (9, 0, '2027-01-01 05:51:14+00', '2027-01-01 05:51:15+00', '{}', 'read', 1, '2027-01-01 05:51:15.079598+00', '72VMZEKQNS57VVBFBY2LK4QFPW', '2027-01-01 05:51:25.078909+00', 0, 0, 1, false, '', '', NULL, '{}', '', NULL, NULL, NULL);
INSERT INTO sluice.sweeps VALUES (2, 3, '{}', '2027-01-01 05:51:14.793382+00', '', NULL, NULL);
INSERT INTO sluice.sweeps VALUES (6, 3, '{}', '2027-01-01 05:51:14.943837+00', '', NULL, NULL);
INSERT INTO sluice.sweeps VALUES (8, 3, '{}', '2027-01-01 05:51:15.059723+00', '', NULL, NULL);
INSERT INTO sluice.tables OVERRIDING SYSTEM VALUE VALUES (2, 'public', 'refunds', 'public.refunds', true, '{id}', '{text}', 2, true, '-infinity', '-infinity');
INSERT INTO sluice.tables OVERRIDING SYSTEM VALUE VALUES (1, 'public', 'device', 'public.device', true, '{source_position}', '{uuid}', 2, true, '-infinity', '-infinity');
INSERT INTO sluice.tables OVERRIDING SYSTEM VALUE VALUES (3, 'public', 'orders', 'public.orders', true, '{id}', '{bigint}', 2, true, '-infinity', '-infinity');
INSERT INTO sluice.tables OVERRIDING SYSTEM VALUE VALUES (4, 'public', 'orders__lines', 'public.orders__lines', true, '{parent_id,position}', '{bigint,integer}', 2, true, '-infinity', '-infinity');
INSERT INTO sluice.tasks OVERRIDING SYSTEM VALUE VALUES (3, 'shop', 'device', 2, NULL, 'Asia/Shanghai', 1, '{}', '2027-01-01 05:51:15.056794+00', NULL, NULL, '{"fetched_at": "2027-01-01 05:51:14.803759+00", "source_position": "9c9bd52b-b209-0400-0000-00015700aceb"}', '2027-01-01 05:51:15.090043+00', true, NULL, NULL, '[]');
INSERT INTO sluice.tasks OVERRIDING SYSTEM VALUE VALUES (2, 'shop', 'refunds', 1, NULL, 'Asia/Shanghai', 2, '{}', '2027-01-01 05:51:15.082458+00', '2027-01-01 05:51:15+00', NULL, '{"id": "r-1", "fetched_at": "2027-01-01 05:51:14.807046+00"}', '2027-01-01 05:51:15.100539+00', true, NULL, NULL, '[]');
INSERT INTO sluice.tasks OVERRIDING SYSTEM VALUE VALUES (1, 'shop', 'orders', 0, NULL, 'Asia/Shanghai', 3, '{}', '2027-01-01 05:51:15.073474+00', NULL, NULL, '{"id": "2", "fetched_at": "2027-01-01 05:51:14.958405+00"}', '2027-01-01 05:51:15.105568+00', true, '2027-01-01 05:51:15.131789+00', '2027-01-01 05:51:15.117534+00', '[{"rows": 0, "check": "row amount >= 0", "found": "0 bad rows among 0 rows", "result": "passed", "seconds": 0.001, "expected": "no row that breaks it", "severity": "hold"}]');
SELECT pg_catalog.setval('sluice.histories_id_seq', 3, true);
SELECT pg_catalog.setval('sluice.models_id_seq', 1, false);
SELECT pg_catalog.setval('sluice.outbox_id_seq', 1, false);
SELECT pg_catalog.setval('sluice.requests_id_seq', 9, true);
SELECT pg_catalog.setval('sluice.runs_id_seq', 9, true);
SELECT pg_catalog.setval('sluice.tables_id_seq', 4, true);
SELECT pg_catalog.setval('sluice.tasks_id_seq', 3, true);
ALTER TABLE ONLY public.device
    ADD CONSTRAINT device_pkey PRIMARY KEY (source_position);
ALTER TABLE ONLY public.orders__lines
    ADD CONSTRAINT orders__lines_pkey PRIMARY KEY (parent_id, "position");
ALTER TABLE ONLY public.orders
    ADD CONSTRAINT orders_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.refunds
    ADD CONSTRAINT refunds_pkey PRIMARY KEY (id);
ALTER TABLE ONLY sluice.fetchers
    ADD CONSTRAINT fetchers_pkey PRIMARY KEY (id);
ALTER TABLE ONLY sluice.histories
    ADD CONSTRAINT histories_pkey PRIMARY KEY (id);
ALTER TABLE ONLY sluice.histories
    ADD CONSTRAINT histories_schema_name_table_name_key UNIQUE (schema_name, table_name);
ALTER TABLE ONLY sluice.history_tasks
    ADD CONSTRAINT history_tasks_pkey PRIMARY KEY (history_id, task_id);
ALTER TABLE ONLY sluice.ledger_1
    ADD CONSTRAINT ledger_1_pkey PRIMARY KEY (k0);
ALTER TABLE ONLY sluice.ledger_2
    ADD CONSTRAINT ledger_2_pkey PRIMARY KEY (k0);
ALTER TABLE ONLY sluice.ledger_3
    ADD CONSTRAINT ledger_3_pkey PRIMARY KEY (k0);
ALTER TABLE ONLY sluice.ledger_4
    ADD CONSTRAINT ledger_4_pkey PRIMARY KEY (k0, k1);
ALTER TABLE ONLY sluice.memos
    ADD CONSTRAINT memos_pkey PRIMARY KEY (task_id, reached, name);
ALTER TABLE ONLY sluice.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY sluice.models
    ADD CONSTRAINT models_pipeline_name_key UNIQUE (pipeline, name);
ALTER TABLE ONLY sluice.models
    ADD CONSTRAINT models_pkey PRIMARY KEY (id);
ALTER TABLE ONLY sluice.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (id);
ALTER TABLE ONLY sluice.parents
    ADD CONSTRAINT parents_pkey PRIMARY KEY (task_id, value);
ALTER TABLE ONLY sluice.partitions
    ADD CONSTRAINT partitions_pkey PRIMARY KEY (history_id, period);
ALTER TABLE ONLY sluice.pending_memos
    ADD CONSTRAINT pending_memos_pkey PRIMARY KEY (run_id, number, attempt);
ALTER TABLE ONLY sluice.posts
    ADD CONSTRAINT posts_pkey PRIMARY KEY (address);
ALTER TABLE ONLY sluice.queues
    ADD CONSTRAINT queues_pkey PRIMARY KEY (id);
ALTER TABLE ONLY sluice.rates
    ADD CONSTRAINT rates_pkey PRIMARY KEY (name);
ALTER TABLE ONLY sluice.receipts
    ADD CONSTRAINT receipts_pkey PRIMARY KEY (run_id, segment, attempt, page, batch);
ALTER TABLE ONLY sluice.rejects
    ADD CONSTRAINT rejects_pkey PRIMARY KEY (task_id, hash, column_name);
ALTER TABLE ONLY sluice.requests
    ADD CONSTRAINT requests_pkey PRIMARY KEY (id);
ALTER TABLE ONLY sluice.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY sluice.sandboxes
    ADD CONSTRAINT sandboxes_name_key UNIQUE (name);
ALTER TABLE ONLY sluice.sandboxes
    ADD CONSTRAINT sandboxes_pkey PRIMARY KEY (id);
ALTER TABLE ONLY sluice.schedules
    ADD CONSTRAINT schedules_pkey PRIMARY KEY (task_id, reason);
ALTER TABLE ONLY sluice.segments
    ADD CONSTRAINT segments_pkey PRIMARY KEY (run_id, number);
ALTER TABLE ONLY sluice.sweeps
    ADD CONSTRAINT sweeps_pkey PRIMARY KEY (run_id);
ALTER TABLE ONLY sluice.tables
    ADD CONSTRAINT tables_pkey PRIMARY KEY (id);
ALTER TABLE ONLY sluice.tables
    ADD CONSTRAINT tables_schema_name_table_name_key UNIQUE (schema_name, table_name);
ALTER TABLE ONLY sluice.tasks
    ADD CONSTRAINT tasks_pipeline_name_key UNIQUE (pipeline, name);
ALTER TABLE ONLY sluice.tasks
    ADD CONSTRAINT tasks_pkey PRIMARY KEY (id);
ALTER TABLE ONLY sluice.tokens
    ADD CONSTRAINT tokens_pkey PRIMARY KEY (id);
ALTER TABLE ONLY sluice.watched
    ADD CONSTRAINT watched_pkey PRIMARY KEY (pipeline, name);
CREATE INDEX orders_chain_id_end_dt_idx ON public.orders_chain USING btree (id, end_dt);
CREATE INDEX orders_full_20250102_id_idx ON public.orders_full_20250102 USING btree (id);
CREATE INDEX orders_incremental_20250102_id_idx ON public.orders_incremental_20250102 USING btree (id);
CREATE INDEX fields_table_id_idx ON sluice.fields USING btree (table_id);
CREATE INDEX former_days_task_id_column_name_day_idx ON sluice.former_days USING btree (task_id, column_name, day);
CREATE INDEX history_tasks_task_id_idx ON sluice.history_tasks USING btree (task_id);
CREATE INDEX offenders_pipeline_owner_check_name_idx ON sluice.offenders USING btree (pipeline, owner, check_name);
CREATE INDEX outbox_pipeline_receiver_id_idx ON sluice.outbox USING btree (pipeline, receiver, id);
CREATE INDEX parents_task_id_planned_for_idx ON sluice.parents USING btree (task_id, planned_for) WHERE (planned_for IS NOT NULL);
CREATE INDEX rejects_seen_at_idx ON sluice.rejects USING btree (seen_at);
CREATE INDEX requests_task_id_id_idx ON sluice.requests USING btree (task_id, id) WHERE (NOT done);
CREATE UNIQUE INDEX runs_one_open ON sluice.runs USING btree (task_id) WHERE (status = 'open'::text);
CREATE INDEX runs_task_id_closed_at_idx ON sluice.runs USING btree (task_id, closed_at);
CREATE INDEX runs_task_id_id_idx ON sluice.runs USING btree (task_id, id);
CREATE INDEX runs_task_id_idx ON sluice.runs USING btree (task_id) WHERE resumable;
CREATE INDEX runs_task_id_idx1 ON sluice.runs USING btree (task_id) WHERE (step <> ''::text);
CREATE INDEX runs_task_id_idx2 ON sluice.runs USING btree (task_id) WHERE (tracked AND (NOT checked));
CREATE INDEX segments_run_id_idx ON sluice.segments USING btree (run_id) WHERE (state = 'reading'::text);
CREATE INDEX segments_run_id_idx1 ON sluice.segments USING btree (run_id) WHERE (error <> ''::text);
CREATE INDEX segments_run_id_number_idx ON sluice.segments USING btree (run_id, number) WHERE (state = 'waiting'::text);
CREATE INDEX stale_days_model_id_idx ON sluice.stale_days USING btree (model_id);
CREATE INDEX sweeps_table_id_within_started_at_idx ON sluice.sweeps USING btree (table_id, within, started_at);
ALTER TABLE ONLY sluice.fields
    ADD CONSTRAINT fields_table_id_fkey FOREIGN KEY (table_id) REFERENCES sluice.tables(id) ON DELETE CASCADE;
ALTER TABLE ONLY sluice.history_tasks
    ADD CONSTRAINT history_tasks_history_id_fkey FOREIGN KEY (history_id) REFERENCES sluice.histories(id) ON DELETE CASCADE;
ALTER TABLE ONLY sluice.history_tasks
    ADD CONSTRAINT history_tasks_task_id_fkey FOREIGN KEY (task_id) REFERENCES sluice.tasks(id) ON DELETE CASCADE;
ALTER TABLE ONLY sluice.memos
    ADD CONSTRAINT memos_task_id_fkey FOREIGN KEY (task_id) REFERENCES sluice.tasks(id) ON DELETE CASCADE;
ALTER TABLE ONLY sluice.parents
    ADD CONSTRAINT parents_task_id_fkey FOREIGN KEY (task_id) REFERENCES sluice.tasks(id) ON DELETE CASCADE;
ALTER TABLE ONLY sluice.partitions
    ADD CONSTRAINT partitions_history_id_fkey FOREIGN KEY (history_id) REFERENCES sluice.histories(id) ON DELETE CASCADE;
ALTER TABLE ONLY sluice.pending_memos
    ADD CONSTRAINT pending_memos_run_id_fkey FOREIGN KEY (run_id) REFERENCES sluice.runs(id) ON DELETE CASCADE;
ALTER TABLE ONLY sluice.rejects
    ADD CONSTRAINT rejects_task_id_fkey FOREIGN KEY (task_id) REFERENCES sluice.tasks(id) ON DELETE CASCADE;
ALTER TABLE ONLY sluice.requests
    ADD CONSTRAINT requests_task_id_fkey FOREIGN KEY (task_id) REFERENCES sluice.tasks(id) ON DELETE CASCADE;
ALTER TABLE ONLY sluice.runs
    ADD CONSTRAINT runs_task_id_fkey FOREIGN KEY (task_id) REFERENCES sluice.tasks(id) ON DELETE CASCADE;
ALTER TABLE ONLY sluice.schedules
    ADD CONSTRAINT schedules_task_id_fkey FOREIGN KEY (task_id) REFERENCES sluice.tasks(id) ON DELETE CASCADE;
ALTER TABLE ONLY sluice.segments
    ADD CONSTRAINT segments_run_id_fkey FOREIGN KEY (run_id) REFERENCES sluice.runs(id) ON DELETE CASCADE;
ALTER TABLE ONLY sluice.sweeps
    ADD CONSTRAINT sweeps_run_id_fkey FOREIGN KEY (run_id) REFERENCES sluice.runs(id) ON DELETE CASCADE;
ALTER TABLE ONLY sluice.sweeps
    ADD CONSTRAINT sweeps_table_id_fkey FOREIGN KEY (table_id) REFERENCES sluice.tables(id) ON DELETE CASCADE;
ALTER TABLE ONLY sluice.tasks
    ADD CONSTRAINT tasks_table_id_fkey FOREIGN KEY (table_id) REFERENCES sluice.tables(id) ON DELETE SET NULL;
