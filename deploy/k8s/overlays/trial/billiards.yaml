# The raw layer of a billiard hall: 23 endpoints of its point-of-sale vendor, a table each.
#
# ASSUMED, since the vendor's own are not known. The sample API is built to match;
# check each against the real one:
#   - auth: a bearer token
#   - requests: POST with a JSON body; times written as 2025-01-31 08:00:00
#   - responses: `code` is 0 on success, and `total` counts the records
#   - paging: `page` from 1, and `limit`
#   - which tasks have a list key (`records`) or a wrapper (`unwrap`), and their names but settleList
#   - fields: `id` is the key, and the money columns are those marked *money
#   - a record changes within 2 days (`lookback`) and is removed within 7 (`last`)

name: billiards
url: ${BILLIARDS_URL}
auth: {bearer: "${BILLIARDS_TOKEN}"}
schema: billiards_ods
timezone: Asia/Shanghai
schedule: "*/10 * * * *"

defaults:
  method: POST
  params: {siteId: "${STORE_ID:int}"}
  scope: {site_id: "${STORE_ID:int}"}
  ok: {code: 0}
  records: data
  paging: {page: page, size: {limit: 200}, total: total}
  time: {from_param: startTime, to_param: endTime, format: datetime, start: "${BILLIARDS_START}", step: 1d, lookback: 2d}
  metadata: [payload, content_hash, fetched_at, is_delete, source_endpoint, source_file]

tasks:
  # Read a day at a time, from where the last run ended.
  ODS_SETTLEMENT_RECORDS:   {path: /Site/GetAllOrderSettleList, table: settlement_records, description: settled bills, sync: window, records: data.settleList, unwrap: [settleList], columns: {consume_money: &money {type: "numeric(18,2)"}, pay_amount: *money}}
  ODS_RECHARGE_SETTLE:      {path: /Site/GetRechargeSettleList, table: recharge_settlements, description: top-ups, sync: window, records: data.settleList, unwrap: [settleList], columns: {pay_amount: *money, gift_amount: *money}}
  ODS_ASSISTANT_LEDGER:     {path: /AssistantPerformance/GetOrderAssistantDetails, table: assistant_service_records, description: coach services, sync: window, deletes: {within: create_time}, columns: {ledger_amount: *money}}
  ODS_ASSISTANT_ABOLISH:    {path: /AssistantPerformance/GetAbolitionAssistant, table: assistant_cancellation_records, description: cancelled coach services, sync: window, columns: {abolish_amount: *money}}
  ODS_INVENTORY_CHANGE:     {path: /GoodsStockManage/QueryGoodsOutboundReceipt, table: goods_stock_movements, description: stock movements, sync: window}

  # Read whole. A row of the last week that is gone is marked deleted.
  ODS_TABLE_USE:            {path: /Site/GetSiteTableOrderDetails, table: table_fee_transactions, description: table-time charges, deletes: {within: create_time, last: 7d}, columns: {ledger_amount: *money}}
  ODS_TABLE_FEE_DISCOUNT:   {path: /Site/GetTaiFeeAdjustList, table: table_fee_discount_records, description: discounts on table time, deletes: {within: create_time, last: 7d}, columns: {ledger_amount: *money}}
  ODS_STORE_GOODS_SALES:    {path: /TenantGoods/GetGoodsSalesList, table: store_goods_sales_records, description: goods sold in the store, records: data.orderGoodsLedgers, deletes: {within: create_time, last: 7d}, columns: {ledger_amount: *money}}
  ODS_REFUND:               {path: /Order/GetRefundPayLogList, table: refund_transactions, description: refunds, deletes: {within: pay_time, last: 7d}, columns: {refund_amount: *money}}
  ODS_PLATFORM_COUPON:      {path: /Promotion/GetOfflineCouponConsumePageList, table: platform_coupon_redemption_records, description: platform coupons redeemed, deletes: {within: consume_time, last: 7d}, columns: {sale_price: *money}}
  ODS_GROUP_BUY_REDEMPTION: {path: /Site/GetSiteTableUseDetails, table: group_buy_redemption_records, description: group-buy packages redeemed, deletes: {within: create_time, last: 7d}, columns: {coupon_money: *money}}
  ODS_MEMBER_BALANCE:       {path: /MemberProfile/GetMemberCardBalanceChange, table: member_balance_changes, description: changes of member balance, deletes: {within: create_time, last: 7d}, columns: {change_amount: *money}}

  # Read whole. Any row that is gone is marked deleted.
  ODS_ASSISTANT_ACCOUNT:    {path: /PersonnelManagement/SearchAssistantInfo, table: assistant_accounts_master, description: coach accounts, params: {startTime: "{start}", endTime: "{now}"}, records: data.assistantInfos, deletes: all, columns: {hourly_price: *money}}
  ODS_MEMBER_CARD:          {path: /MemberProfile/GetTenantMemberCardList, table: member_stored_value_cards, description: stored-value cards, deletes: all, columns: {balance: *money}}
  ODS_GROUP_PACKAGE:        {path: /PackageCoupon/QueryPackageCouponList, table: group_buy_packages, description: group-buy packages, deletes: all, columns: {selling_price: *money}}
  ODS_STORE_GOODS:          {path: /TenantGoods/GetGoodsInventoryList, table: store_goods_master, description: the store's goods, deletes: all, columns: {sale_price: *money}}
  ODS_TENANT_GOODS:         {path: /TenantGoods/QueryTenantGoods, table: tenant_goods_master, description: the tenant's goods, deletes: all, columns: {market_price: *money, cost_price: *money}}

  # Read whole. Nothing is marked deleted.
  ODS_PAYMENT:              {path: /PayLog/GetPayLogListPage, table: payment_transactions, description: payments, columns: {pay_amount: *money}}
  ODS_MEMBER:               {path: /MemberProfile/GetTenantMemberList, table: member_profiles, description: members, records: data.tenantMemberInfos}
  ODS_INVENTORY_STOCK:      {path: /TenantGoods/GetGoodsStockReport, table: goods_stock_summary, description: stock levels}
  ODS_TABLES:               {path: /Table/GetSiteTables, table: site_tables_master, description: billiard tables, records: data.siteTables, columns: {hourly_price: *money}}
  ODS_GOODS_CATEGORY:       {path: /TenantGoodsCategory/QueryPrimarySecondaryCategory, table: stock_goods_category_tree, description: tree of goods categories}

  # One request for each bill that has a payment.
  ODS_SETTLEMENT_TICKET:
    path: /Order/GetOrderSettleTicketNew
    table: settlement_ticket_details
    description: receipt of one settled bill
    for_each: {task: ODS_PAYMENT, column: order_settle_id}
    params: {orderSettleId: "{each}"}
    paging: none
    unwrap: [data]
    key: order_settle_id
    columns: {order_settle_id: {value: "{each}"}, pay_amount: *money}
