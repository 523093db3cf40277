package sample

// endpoint is one list that the API serves. It is named for the table that the
// billiards example loads it into.
type endpoint struct {
	table, path string
	// fields follow id, siteId and the record's time.
	fields string
	// clock names the record's time; the default is createTime.
	clock string
	// list is the key under data that holds the records, if any, and wrapper is
	// the key inside each record that holds its fields.
	list, wrapper string
	filter        filter
}

// filter is what a request must say to choose its records.
type filter uint8

const (
	everything filter = iota
	madeInRange
	madeBeforeEnd // as staff are, who count in every range after they join
	oneBill
)

var (
	tables        = &endpoint{table: "site_tables_master", path: "/Table/GetSiteTables", list: "siteTables", fields: "tableName areaName hourlyPrice"}
	categories    = &endpoint{table: "stock_goods_category_tree", path: "/TenantGoodsCategory/QueryPrimarySecondaryCategory", fields: "categoryName categoryBoxes"}
	tenantGoods   = &endpoint{table: "tenant_goods_master", path: "/TenantGoods/QueryTenantGoods", fields: "goodsName goodsCategoryId marketPrice costPrice"}
	storeGoods    = &endpoint{table: "store_goods_master", path: "/TenantGoods/GetGoodsInventoryList", fields: "tenantGoodsId goodsName salePrice onSale"}
	stock         = &endpoint{table: "goods_stock_summary", path: "/TenantGoods/GetGoodsStockReport", fields: "siteGoodsId goodsName currentStock"}
	packages      = &endpoint{table: "group_buy_packages", path: "/PackageCoupon/QueryPackageCouponList", fields: "packageName minutes sellingPrice"}
	coaches       = &endpoint{table: "assistant_accounts_master", path: "/PersonnelManagement/SearchAssistantInfo", list: "assistantInfos", filter: madeBeforeEnd, fields: "nickname levelName hourlyPrice"}
	members       = &endpoint{table: "member_profiles", path: "/MemberProfile/GetTenantMemberList", list: "tenantMemberInfos", fields: "nickname mobile points"}
	cards         = &endpoint{table: "member_stored_value_cards", path: "/MemberProfile/GetTenantMemberCardList", fields: "memberId cardTypeName balance"}
	bills         = &endpoint{table: "settlement_records", path: "/Site/GetAllOrderSettleList", list: "settleList", wrapper: "settleList", filter: madeInRange, fields: "tableId tableName memberId consumeMoney payAmount invoiceCount"}
	tickets       = &endpoint{table: "settlement_ticket_details", path: "/Order/GetOrderSettleTicketNew", wrapper: "data", filter: oneBill, fields: "orderSettleId tableName payAmount orderItems"}
	payments      = &endpoint{table: "payment_transactions", path: "/PayLog/GetPayLogListPage", clock: "payTime", fields: "orderSettleId paymentMethod payAmount"}
	refunds       = &endpoint{table: "refund_transactions", path: "/Order/GetRefundPayLogList", clock: "payTime", fields: "orderSettleId reason refundAmount"}
	tableFees     = &endpoint{table: "table_fee_transactions", path: "/Site/GetSiteTableOrderDetails", fields: "orderSettleId tableId startUseTime minutes ledgerAmount"}
	discounts     = &endpoint{table: "table_fee_discount_records", path: "/Site/GetTaiFeeAdjustList", fields: "orderSettleId tableId reason ledgerAmount"}
	coupons       = &endpoint{table: "platform_coupon_redemption_records", path: "/Promotion/GetOfflineCouponConsumePageList", clock: "consumeTime", fields: "orderSettleId couponCode channelName salePrice"}
	redemptions   = &endpoint{table: "group_buy_redemption_records", path: "/Site/GetSiteTableUseDetails", fields: "orderSettleId packageId couponId couponMoney"}
	services      = &endpoint{table: "assistant_service_records", path: "/AssistantPerformance/GetOrderAssistantDetails", filter: madeInRange, fields: "orderSettleId assistantId nickname minutes ledgerAmount"}
	cancellations = &endpoint{table: "assistant_cancellation_records", path: "/AssistantPerformance/GetAbolitionAssistant", filter: madeInRange, fields: "tableId assistantId reason abolishAmount"}
	sales         = &endpoint{table: "store_goods_sales_records", path: "/TenantGoods/GetGoodsSalesList", list: "orderGoodsLedgers", fields: "orderSettleId siteGoodsId goodsName quantity ledgerAmount"}
	movements     = &endpoint{table: "goods_stock_movements", path: "/GoodsStockManage/QueryGoodsOutboundReceipt", filter: madeInRange, fields: "siteGoodsId goodsName stockTypeName changeNum"}
	topUps        = &endpoint{table: "recharge_settlements", path: "/Site/GetRechargeSettleList", list: "settleList", wrapper: "settleList", filter: madeInRange, fields: "memberId cardId payAmount giftAmount"}
	balances      = &endpoint{table: "member_balance_changes", path: "/MemberProfile/GetMemberCardBalanceChange", fields: "memberId cardId relateId changeAmount"}

	endpoints = []*endpoint{
		tables, categories, tenantGoods, storeGoods, stock, packages, coaches, members, cards,
		bills, tickets, payments, refunds, tableFees, discounts, coupons, redemptions,
		services, cancellations, sales, movements, topUps, balances,
	}
)
