-- A confirming read does not load the pages that begin it just as they began the read before.
alter table sluice.segments
    add repeatable_attempt integer, -- the one whose pages the next may repeat
    add repeated integer not null default 0; -- how many pages the last attempt repeated
