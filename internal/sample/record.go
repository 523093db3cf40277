package sample

import (
	"fmt"
	"time"
)

// object is a JSON object. Its keys are served in alphabetical order.
type object map[string]any

// record is one item of an endpoint's list.
type record struct {
	id     int64
	at     time.Time
	fields object
}

func (r *record) money(field string) money { return r.fields[field].(money) }
func (r *record) count(field string) int   { return r.fields[field].(int) }

// money is an amount in fen.
type money int

const yuan money = 100

// MarshalJSON writes yuan, always with two decimals.
func (m money) MarshalJSON() ([]byte, error) {
	return fmt.Appendf(nil, "%.2f", float64(m)/float64(yuan)), nil
}

// forMinutes returns the charge at an hourly price.
func (m money) forMinutes(minutes int) money { return m * money(minutes) / 60 }

// clock spells a time as the API does.
func clock(t time.Time) string { return t.In(shanghai).Format(time.DateTime) }
