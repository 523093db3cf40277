package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestBillsExample(t *testing.T) {
	d := newDesk(t)
	if err := os.CopyFS(d.Dir, os.DirFS("../examples/bills")); err != nil {
		t.Fatal(err)
	}
	prints := func(args ...string) string {
		t.Helper()
		result := d.Sluice(t, args...)
		if err := result.Expect(0); err != nil {
			t.Fatal(err)
		}
		return result.Stdout
	}
	d.run("bills.yaml")
	if got := prints("datasets", "bills.yaml"); strings.Count(got, "none is missing") != 3 {
		t.Errorf("after a run, the datasets are:\n%s", got)
	}
	want := d.text(`select string_agg(concat_ws(',', id, type, to_char(billed_at at time zone 'Asia/Shanghai', 'YYYY-MM-DD"T"HH24:MI:SS+08:00'),
		status, amount, campaign, clicks), E'\r\n' order by billed_at desc) from billing.bills where (owner_id, type) = (7, 'ads') and campaign like '春%'`)
	got := prints("export", "bills.yaml", "ad_bills", "owner_id=7", "campaign.prefix=春", "--format", "raw-csv")
	if got != "id,type,billed_at,status,amount,campaign,clicks\r\n"+want+"\r\n" {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}

	readme, err := os.ReadFile(filepath.Join(d.Dir, "README.md"))
	if err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string]string{
		"more.yaml":      "extends: bills.yaml\nname: bills\n" + regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(string(readme))[1],
		"data/seats.csv": "owner_id,id,billed_at,status,amount,seats\n7,1001,2025-03-01 00:00:00,paid,4500,3\n",
	} {
		if err := os.WriteFile(filepath.Join(d.Dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	d.run("more.yaml")
	if got := prints("export", "more.yaml", "seat_bills", "owner_id=7"); got != "\ufeffBill,Kind,Billed,Status,Amount,Seats\r\n1001,seats,2025-03-01 00:00:00,paid,45.00,3\r\n" {
		t.Errorf("the README's new kind of bill gives %q", got)
	}
}
