package sample

import (
	"fmt"
	"time"
)

// trade makes one day's records, from noon until shortly before midnight.
func (h *Hall) trade(midnight time.Time) {
	noon := midnight.Add(12 * time.Hour)
	delivered := h.pick(storeGoods)
	h.add(movements, noon, delivered.id, delivered.fields["goodsName"], "采购入库", 24*h.between(1, 4))
	for i := range h.between(16, 21) {
		at := noon.Add(time.Duration(i*34*60+h.between(0, 30*60)) * time.Second)
		h.settle(at)
		if h.chance(12) {
			h.topUp(at, h.pick(cards))
		}
	}
}

// visit is a bill that is being added up.
type visit struct {
	*Hall
	at          time.Time
	bill, table *record
	minutes     int
	items       []object
	// charged is the sum of the items, and relief what coupons and discounts take off.
	charged, relief money
}

// settle makes a bill, and all the records that refer to it.
func (h *Hall) settle(at time.Time) {
	v := visit{Hall: h, at: at, table: h.pick(tables), minutes: h.between(35, 150)}
	v.bill = h.add(bills, at, v.table.id, v.table.fields["tableName"], nil, money(0), money(0), 0)
	v.play()
	v.takeLesson()
	for range h.between(0, 3) {
		v.buy(h.pick(storeGoods), h.between(1, 3))
	}
	v.pay(v.charged - v.relief)
}

func (v *visit) charge(name any, amount money) money {
	v.items = append(v.items, object{"name": name, "amount": amount})
	v.charged += amount
	return amount
}

func (v *visit) play() {
	price := v.table.money("hourlyPrice")
	fee := v.charge("台费", price.forMinutes(v.minutes))
	v.add(tableFees, v.at, v.bill.id, v.table.id, clock(v.at.Add(-time.Duration(v.minutes)*time.Minute)), v.minutes, fee)
	switch {
	case v.chance(25):
		bought := v.pick(packages)
		v.relief = min(fee, price.forMinutes(bought.count("minutes")))
		code := fmt.Sprintf("0%05d%06d", v.between(0, 99999), v.between(0, 999999))
		coupon := v.add(coupons, v.at, v.bill.id, code, v.oneOf("美团 抖音"), bought.money("sellingPrice"))
		v.add(redemptions, v.at, v.bill.id, bought.id, coupon.id, v.relief)
	case v.chance(15):
		v.relief = fee / 10
		v.add(discounts, v.at, v.bill.id, v.table.id, v.oneOf("老客优惠 店长折扣 灯光故障"), v.relief)
	}
}

func (v *visit) takeLesson() {
	coach := v.pick(coaches)
	price := coach.money("hourlyPrice")
	switch {
	case v.chance(35):
		v.add(services, v.at, v.bill.id, coach.id, coach.fields["nickname"], v.minutes, v.charge("助教费", price.forMinutes(v.minutes)))
	case v.chance(12):
		v.add(cancellations, v.at, v.table.id, coach.id, v.oneOf("客人取消 点错助教"), price.forMinutes(v.between(2, 10)))
	}
}

func (v *visit) buy(goods *record, quantity int) {
	name := goods.fields["goodsName"]
	v.add(sales, v.at, v.bill.id, goods.id, name, quantity, v.charge(name, goods.money("salePrice")*money(quantity)))
	v.add(movements, v.at, goods.id, name, "销售出库", -quantity)
}

func (v *visit) pay(due money) {
	v.bill.fields["consumeMoney"], v.bill.fields["payAmount"] = v.charged, due
	v.add(tickets, v.at, v.bill.id, v.table.fields["tableName"], due, v.items)
	switch {
	case due == 0:
		v.add(payments, v.at, v.bill.id, "团购券", due)
	case v.chance(30):
		card := v.pick(cards)
		v.bill.fields["memberId"] = card.fields["memberId"]
		v.add(payments, v.at, v.bill.id, "会员卡", due)
		v.add(balances, v.at, card.fields["memberId"], card.id, v.bill.id, -due)
	case v.chance(15):
		v.add(payments, v.at, v.bill.id, "微信", due-due/2)
		v.add(payments, v.at, v.bill.id, "支付宝", due/2)
	default:
		v.add(payments, v.at, v.bill.id, v.oneOf("微信 微信 支付宝 现金"), due)
	}
	if due > 0 && v.chance(7) {
		v.add(refunds, v.at, v.bill.id, v.oneOf("多收台费 商品退回"), due/5)
	}
}

func (h *Hall) topUp(at time.Time, card *record) {
	paid := money(h.between(1, 6)) * 500 * yuan
	gift := paid / 10
	receipt := h.add(topUps, at, card.fields["memberId"], card.id, paid, gift)
	h.add(balances, at, card.fields["memberId"], card.id, receipt.id, paid+gift)
}
