# The raw layer of a shop's warehouse: what its goods, users and orders looked like on any day.
#
#   export SHOP_URL=https://shop.example.com/api SHOP_TOKEN=... SHOP_START=2025-01-01
url: ${SHOP_URL}
auth: {bearer: "${SHOP_TOKEN}"}
schema: ods
timezone: Asia/Shanghai
schedule: "50 23 * * *"
naming: {business: shop, system: 1}

defaults:
  records: data
  paging: {page: page, size: {limit: 200}, total: total}

tasks:
  # Lists that are read whole, and copied whole each day.
  auction_goods:
    path: /auction-goods
    description: Goods at auction
    deletes: all
    history: &copies
      full: {every: day, keep: 400d}
  sale_goods:
    path: /goods
    description: Goods on sale
    deletes: all
    history:
      full: {every: day, keep: 400d}
      chain: {every: day}
  users:
    path: /users
    description: Registered users
    deletes: all
    history: *copies

  # Orders are read by when they last changed. Each day keeps that day's changes for about twenty years.
  trade_orders:
    path: /trade-orders
    description: Trade orders
    sync: window
    time: &changed {from_param: modifiedFrom, to_param: modifiedTo, start: "${SHOP_START}", step: 7d, lookback: 1h}
    history: &increments
      incremental: {every: day, keep: 7200d}
  payment_orders:
    path: /payment-orders
    description: Payment orders
    sync: window
    time: *changed
    history: *increments
  shipping_orders:
    path: /shipping-orders
    description: Shipping orders
    sync: window
    time: *changed
    history: *increments
