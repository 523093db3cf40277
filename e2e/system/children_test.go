package system

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/store"
)

// family is a source of payments, each of whose orders has a ticket.
func (w *world) family(broken string, payments ...string) {
	w.answers(func(r *http.Request) string {
		order, isTicket := strings.CutPrefix(r.URL.Path, "/ticket/")
		switch {
		case !isTicket:
			return page(r, payments)
		case order == broken:
			return "500"
		default:
			return fmt.Sprintf(`{"data": {"id": %s}}`, order)
		}
	})
}

func (w *world) ticketsAsked(want ...string) {
	w.Helper()
	var got []string
	for _, request := range w.asked() {
		if order, ok := strings.CutPrefix(request, "/ticket/"); ok {
			got = append(got, order)
		}
	}
	if slices.Sort(got); !slices.Equal(slices.Compact(got), want) {
		w.Fatalf("tickets were asked for %q, want %q", got, want)
	}
}

func payment(id int, order string) string { return fmt.Sprintf(`{"id": %d, "orderId": %s}`, id, order) }

func TestChildrenAreFetchedForNewAndChangedParents(t *testing.T) {
	w := newWorld(t)
	file := "tasks:\n  t: {path: '/ticket/{each}', for_each: {task: pay, column: order_id%s}}\n  pay: {}"
	w.pipeline(fmt.Sprintf(file, ""))
	payments := []string{payment(1, "70"), payment(2, "70"), payment(3, "71"), payment(4, "null")}
	w.family("", payments...)
	w.run().did("inserted=2")

	payments = append(payments, payment(5, "72"), payment(6, "71"))
	w.family("", payments...)
	w.run("pay")
	w.run("t").did("inserted=1 unchanged=1")
	w.ticketsAsked("71", "72")

	w.family("", payments...)
	w.run().did("")
	w.sql("truncate t")
	w.run().did("inserted=3")

	w.pipeline(fmt.Sprintf(file, ", refresh: 1ms"))
	w.run().did("unchanged=3")
}

func TestGuarantee8_OneBadParentHoldsUpNoOther(t *testing.T) {
	w := newWorld(t)
	w.pipeline("tasks:\n  pay: {}\n  t: {path: '/ticket/{each}', for_each: {task: pay, column: order_id}}")
	var payments []string
	for id := range 12 {
		payments = append(payments, payment(id, fmt.Sprint(10+id)))
	}
	w.family("10", payments...)
	w.run().is(store.StatusFailed)
	w.expect("select count(*) from t", "11")

	payments = append(payments, payment(99, "99"))
	w.family("10", payments...)
	w.run().is(store.StatusFailed)
	w.run().is(store.StatusFailed)
	w.expect("select count(*) from t", "12")

	w.family("", payments...)
	w.run().succeeds()
	w.expect("select count(*) from t", "13")
}

func TestForEachOfAQueryCanOnlyRead(t *testing.T) {
	w := newWorld(t)
	w.sql("create schema ods; create table ods.orders as select * from (values (2), (1), (2), (null)) v (id); create sequence s")
	w.family("")
	w.pipeline("schema: ods\ntasks: {t: {path: '/ticket/{each}', for_each: {sql: 'select id from orders;'}}}")
	w.run().did("inserted=2")
	w.ticketsAsked("1", "2")
	w.pipeline(`tasks: {t: {path: '/ticket/{each}', for_each: {sql: "select nextval('s')"}}}`)
	w.run().is(store.StatusFailed).says("for_each: cannot execute nextval() in a read-only transaction")
}
