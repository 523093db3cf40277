package sample

import (
	"fmt"
	"strings"
	"time"
)

// offer is something sold at a price in yuan: one of it, or an hour of it.
type offer struct {
	name  string
	price money
}

var (
	areas = []struct {
		offer
		prefix string
		tables int
	}{
		{offer{"中式八球区", 38}, "中八", 12},
		{offer{"九球区", 48}, "九球", 4},
		{offer{"斯诺克区", 68}, "斯诺克", 3},
		{offer{"贵宾包厢", 128}, "包厢", 3},
	}
	shelves = []struct {
		category, shelf string
		goods           []offer
	}{
		{"酒水", "饮料", []offer{{"矿泉水", 3}, {"可乐", 5}, {"冰红茶", 5}, {"乌龙茶", 7}, {"功能饮料", 8}, {"椰汁", 9}}},
		{"啤酒", "瓶装", []offer{{"纯生啤酒", 12}, {"精酿白啤", 22}, {"果味啤酒", 15}}},
		{"小吃", "零食", []offer{{"烤肠", 6}, {"薯片", 10}, {"酒鬼花生", 8}, {"桶装泡面", 9}, {"卤味拼盘", 32}, {"水果拼盘", 48}}},
		{"器材", "耗材", []offer{{"巧克粉", 15}, {"三指手套", 20}, {"皮头", 35}}},
	}
	levels = []offer{{"初级", 88}, {"中级", 108}, {"高级", 138}}
)

// furnish makes the records that do not depend on the day.
func (h *Hall) furnish() {
	for _, area := range areas {
		for n := range area.tables {
			h.add(tables, opened, fmt.Sprintf("%s%d号台", area.prefix, n+1), area.name, area.price*yuan)
		}
	}
	h.fillShelves()
	for _, days := range []offer{{"工作日", 25}, {"周末", 30}, {"夜场", 20}} {
		for hours := 1; hours <= 3; hours++ {
			h.add(packages, opened, fmt.Sprintf("%s畅打%d小时", days.name, hours), hours*60, days.price*money(hours)*yuan-10)
		}
	}
	for i, nickname := range strings.Fields("小雨 阿杰 七七 乐乐 小北 安安 大鹏 球球 小满 阿哲") {
		level := levels[i%len(levels)]
		h.add(coaches, opened.AddDate(0, 0, 9*i), nickname, level.name, level.price*yuan)
	}
	for day := range 120 {
		h.enrol(opened.AddDate(0, 0, 2*day).Add(time.Duration(h.between(0, 12*60*60)) * time.Second))
	}
}

func (h *Hall) fillShelves() {
	for _, s := range shelves {
		shelf := h.newID(opened)
		h.add(categories, opened, s.category, []object{{"id": shelf, "categoryName": s.shelf}})
		for _, goods := range s.goods {
			price := goods.price * yuan
			listed := h.add(tenantGoods, opened, goods.name, shelf, price, price*money(h.between(35, 60))/100)
			stocked := h.add(storeGoods, opened, listed.id, goods.name, price, true)
			h.add(stock, opened, stocked.id, goods.name, h.between(12, 240))
		}
	}
}

// enrol makes a member, and returns their card.
func (h *Hall) enrol(at time.Time) *record {
	nickname := h.oneOf("王 李 张 刘 陈 杨 黄 赵 周 吴 徐 孙 林 何") + h.oneOf("先生 先生 女士 哥 姐 总")
	mobile := fmt.Sprintf("1%s****%04d", h.oneOf("35 38 50 77 86"), h.between(0, 9999))
	member := h.add(members, at, nickname, mobile, h.between(0, 3000))
	return h.add(cards, at, member.id, h.oneOf("储值卡 储值卡 台费卡"), money(h.between(0, 200000)))
}
