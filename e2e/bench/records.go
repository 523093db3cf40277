package main

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"time"
)

// Records are numbered from 0, and each is paid a little after the one before.
const spacing = 5 * time.Second

var epoch = time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)

func paidAt(record int) time.Time { return epoch.Add(time.Duration(record) * spacing) }

// appendRecord renders an order of 20 fields and about 475 bytes. What must be
// its own is written here; the other fields come ready from a large pool.
func appendRecord(dst []byte, record int, refunded bool) []byte {
	n := uint64(record)
	dst = strconv.AppendUint(append(dst, `{"id":`...), 2_790_000_000_000_000_000+n<<22+scramble(n)>>42, 10)
	dst = strconv.AppendUint(append(dst, `,"orderNo":"SO`...), 1<<60|scramble(n)>>4, 16)
	dst = paidAt(record).AppendFormat(append(dst, `","payTime":"`...), time.RFC3339)
	if refunded {
		dst = append(dst, `","status":"refunded",`...)
	} else {
		dst = append(dst, `","status":"paid",`...)
	}
	pool := details()
	return append(dst, pool[record%len(pool)]...)
}

// scramble is the finalizer of SplitMix64: a fixed, even spread of its input.
func scramble(n uint64) uint64 {
	n += 0x9e3779b97f4a7c15
	n = (n ^ n>>30) * 0xbf58476d1ce4e5b9
	n = (n ^ n>>27) * 0x94d049bb133111eb
	return n ^ n>>31
}

var details = sync.OnceValue(func() []string {
	random := rand.New(rand.NewPCG(1, 2))
	pool := make([]string, 100_003)
	for i := range pool {
		pool[i] = detail(random)
	}
	return pool
})

var (
	goods    = []string{"中式八球", "斯诺克包厢", "美式九球", "冰红茶", "矿泉水", "助教陪练", "会员充值", "球杆租用"}
	channels = []string{"wechat", "alipay", "cash", "card", "voucher"}
	cities   = []string{"广州", "深圳", "杭州", "成都", "武汉", "西安"}
	letters  = []rune("的一是在不了有和人这中大为上个我以要他时来用们生到作地于出就分对成会可主发年动同工也能下过子说产种面而方后多定行学法所得经")
)

func detail(r *rand.Rand) string {
	pick := func(from []string) string { return from[r.IntN(len(from))] }
	text := func(length int) string {
		runes := make([]rune, length)
		for i := range runes {
			runes[i] = letters[r.IntN(len(letters))]
		}
		return string(runes)
	}
	cents, coupon := 500+r.IntN(90_000), "null"
	if r.IntN(4) == 0 {
		coupon = fmt.Sprintf(`"CP%08d"`, r.IntN(1e8))
	}
	return fmt.Sprintf(`"siteId":%d,"memberId":%d,"memberName":%q,"mobile":"1%010d","goodsName":%q,"quantity":%d,`+
		`"amount":%d.%02d,"discount":%d.%02d,"taxRate":0.%02d,"channel":%q,"coupon":%s,"isMember":%t,`+
		`"createTime":%q,"tableNo":"A%d","remark":%q,"site":{"city":%q,"floor":%d}}`,
		2_790_685_415_443_269+r.Int64N(40), 2_799_000_000_000_000_000+r.Int64N(1e15), text(2+r.IntN(2)), r.Int64N(1e10), pick(goods), 1+r.IntN(9),
		cents/100, cents%100, r.IntN(cents/100), r.IntN(100), 1+r.IntN(13), pick(channels), coupon, r.IntN(3) > 0,
		epoch.Add(-time.Duration(r.IntN(3e7))*time.Second).Format(time.DateTime), 1+r.IntN(40), text(r.IntN(17)), pick(cities), 1+r.IntN(5))
}
