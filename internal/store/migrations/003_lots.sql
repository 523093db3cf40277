-- How many rows the last attempt at a lot of a SQL table was sent. Null for any other segment.
alter table sluice.segments add source_rows bigint;
