-- A confirming read does not load the pages that begin it just as they began the read before.
alter table sluice.segments
    add repeatable integer, -- the attempt whose pages the next one may repeat
    add repeated integer not null default 0; -- how many the last attempt did
