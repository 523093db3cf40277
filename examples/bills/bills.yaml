# Two kinds of bill in one table, each keyed by owner, type and id.
schema: billing
timezone: Asia/Shanghai

defaults:
  table: bills
  key: [owner_id, type, id]
  columns:
    amount: {type: "numeric(18,2)", divide: 100}   # the sources count cents

tasks:
  ads:     {files: data/ads.jsonl, scope: {type: ads}}
  storage: {files: data/storage.csv, scope: {type: storage}}

datasets:
  bills:
    label: All bills
    description: What each owner was billed, newest first.
    fields:
      id: Bill
      type: Kind
      billed_at: Billed
      status: Status
      amount: {label: Amount, type: money}
    filters: {owner_id: equal, status: one_of, billed_at: range}
    required: owner_id
    sort: [-billed_at, -amount]
    totals: {amount: sum}
    groups:
      monthly: {label: By month, by: billed_at, every: month}
      status: {label: By status, by: status}

  # A kind of bill is the one above, with what is its own.
  ad_bills:
    like: bills
    label: Ad bills
    scope: {type: ads}
    fields: {campaign: Campaign, clicks: Clicks}
    filters: {campaign: prefix}
    totals: {clicks: sum}

  storage_bills:
    like: bills
    label: Storage bills
    scope: {type: storage}
    fields: {region: Region, gigabytes: GB}
