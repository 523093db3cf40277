# Vending machines: raw sales, events and refills, and the reports that are built on them.
#
# make vending runs this against a sample fleet. For another, export VENDING_URL, VENDING_TOKEN,
# VENDING_START (the day of the first sale) and VENDING_FILES (the folder of logs/ and refills/).
schema: vending
timezone: Asia/Shanghai
schedule: "*/10 * * * *"

defaults:
  nulls: ["", "N/A"]

tasks:
  sales:
    description: Each report of a sale, as received. An order may be reported twice.
    url: ${VENDING_URL}
    auth: {bearer: "${VENDING_TOKEN}"}
    rate: 10/s
    path: /sales
    records: data
    paging: {page: page, size: {page_size: 200}, total: total}
    sync: new
    # Some machines upload hours late.
    time: {field: ts, format: unix, start: "${VENDING_START}", lookback: 12h}
    key: content
    columns:
      sold_at: {from: ts, type: timestamptz, format: unix}
      price_cents: {type: integer}
      actual_pay_cents: {type: integer}
    indexes: [[device_id, order_id]]
    checks:
      - {source_total: 0.01%}
      - {row: price_cents >= 0 and actual_pay_cents >= 0, name: no negative amounts}
      - {no_gaps: {column: sold_at, every: day, last: 7d}}
      - {plausible_time: {column: sold_at, within: 48h}, severity: reject}
    tests: [{page: testdata/sales.json, rows: testdata/sales.rows.json}]

  events:
    description: What the machines have logged.
    files: ${VENDING_FILES}/logs/*.log
    pattern: '^(?P<logged_at>\S+ \S+) \[(?P<level>\w+)\] (?P<device_id>\S+) (?P<event>\w+)(?: slot=(?P<slot>\w+))?'
    tests: [{page: testdata/events.log, rows: testdata/events.rows.json}]

  refills:
    description: What the drivers have put in each slot.
    files: ${VENDING_FILES}/refills/*.csv
    key: ticket_no
    columns:
      product_code: {clean: [trim, upper]}

models:
  dwd_sales:
    description: One row for each order, in yuan and Beijing time.
    sql: models/dwd_sales.sql
    needs: [sales]
    rebuild: {by: sold_at}
    indexes: [sale_date]
    checks:
      - {unique: [device_id, order_id]}
      - {row: discount >= 0}
      - {null_or_zero: {column: product_code, max: 20%}, severity: warn}
  dim_device: {sql: models/dim_device.sql, needs: [dwd_sales, refills], checks: [{unique: device_id}]}
  dim_product: {sql: models/dim_product.sql, needs: [dwd_sales, refills], checks: [{unique: product_code}]}
  dws_daily_sales:
    description: Paid orders by day and machine.
    sql: models/dws_daily_sales.sql
    needs: [dwd_sales]
    rebuild: {by: sale_date}
  ads_best_sellers: {sql: models/ads_best_sellers.sql, needs: [dwd_sales, dim_product], as: view}
  ads_peak_hours: {sql: models/ads_peak_hours.sql, needs: [dwd_sales], as: view}
  ads_jamming_slots: {sql: models/ads_jamming_slots.sql, needs: [events, dim_device], as: view}

# alerts:
#   - {dingtalk: {url: "${DING_URL}", secret: "${DING_SECRET}"}}
