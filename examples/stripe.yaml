# Customers, charges and events, from Stripe. Amounts stay in the currency's smallest unit.
# Export STRIPE_KEY (a restricted key that can read them) and STRIPE_START (the first day of charges, as 2025-01-01).

url: https://api.stripe.com/v1
auth: {bearer: "${STRIPE_KEY}"}
schema: stripe
schedule: "0 * * * *"
rate: 20/s

defaults:
  records: data
  paging: {cursor: starting_after, next: last.id, more: has_more, size: {limit: 100}}
  columns: {created: {format: unix}}

tasks:
  customers: {path: /customers, deletes: all}

  # Charges are listed by when they were made. The nightly rescan finds later refunds and disputes.
  charges:
    path: /charges
    sync: window
    time:
      from_param: created[gte]
      to_param: created[lt]
      format: unix
      start: ${STRIPE_START}
      step: 7d
      lookback: 1d
      rescan: {last: 120d, schedule: "30 3 * * *"}

  # Stripe lists 30 days of events, newest first; the table keeps them all.
  events:
    path: /events
    sync: new
    time: {field: created, format: unix, lookback: 1h}
    # Each type of event has other fields here, so they share one column.
    columns: {data: {type: jsonb}}
