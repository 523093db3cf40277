url: ${SHOP_URL}
timezone: Asia/Shanghai
tasks:
  orders:
    path: /orders
    deletes: all
    explode: lines
    hash: {ignore: [viewedAt]}
    checks: [{row: "amount >= 0"}]
    history: {chain: {every: day}, incremental: {every: day}, full: {every: day}}
  refunds:
    path: /refunds
    sync: window
    time: {from_param: from, to_param: to, start: 2025-01-01}
  device:
    files: device.log
    pattern: '^(?P<level>\w+) (?P<text>.*)'
