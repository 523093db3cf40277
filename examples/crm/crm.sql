create table company (id bigint primary key, name text, capital numeric(14,2), founded date, is_test boolean);
insert into company select n * n, 'Company ' || n, n * 100.25, date '1950-01-01' + n, n % 100 = 0 from generate_series(1, 25000) n;

create table contact (id bigint primary key, company_id bigint, phone varchar(20), updated_at timestamptz);
insert into contact select n, n * n, '0' || 5550000 + n, timestamptz '2025-06-01 00:00Z' + n * interval '1 hour' from generate_series(1, 500) n;
create index on contact (updated_at);
