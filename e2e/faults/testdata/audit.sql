-- Triggers note every write, in the writer's own transaction, so that a wrong
-- state is caught even if a later run mends it.
create schema audit;

create table audit.writes (task text, id bigint, effect text, before jsonb, after jsonb);

create function audit.note_write() returns trigger language plpgsql as $$
begin
    insert into audit.writes values (tg_table_name, coalesce(new.id, old.id), case
        when tg_op = 'DELETE' then 'removed'
        when new.is_delete = 1 and (tg_op = 'INSERT' or old.is_delete = 0) then 'deleted'
        when tg_op = 'INSERT' then 'inserted'
        when new.fetched_at < old.fetched_at then 'older over newer'
        when (new.payload, new.is_delete) = (old.payload, old.is_delete) then 'rewritten unchanged'
        else 'updated'
    end, to_jsonb(old), to_jsonb(new));
    return null;
end $$;

create trigger audit after insert or update or delete on members for each row execute function audit.note_write();
create trigger audit after insert or update or delete on orders for each row execute function audit.note_write();
create trigger audit after insert or update or delete on tickets for each row execute function audit.note_write();
create trigger audit after insert or update or delete on prices for each row execute function audit.note_write();

-- A row for each committed transaction of a batch, whatever became of its receipt.
create table audit.batches (run_id bigint, segment integer, attempt integer, page integer, batch integer);

create function audit.note_batch() returns trigger language plpgsql as $$
begin
    insert into audit.batches values (new.run_id, new.segment, new.attempt, new.page, new.batch);
    return new;
end $$;

create trigger audit before insert on sluice.receipts for each row execute function audit.note_batch();
