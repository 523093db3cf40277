# Two tables of another database. crm.sql makes them, in PostgreSQL.
#   export CRM_DSN=postgres://reader:password@localhost/crm
database: ${CRM_DSN}
schema: crm

tasks:
  companies:
    source_table: company
    select: [id, name, capital, founded]
    where: not is_test
    chunk: {id: 10000}
    deletes: all
    metadata: [content_hash, fetched_at, lot_name]
  contacts:
    source_table: contact
    sync: window
    time: {field: updated_at, start: 2025-01-01, lookback: 10m}
