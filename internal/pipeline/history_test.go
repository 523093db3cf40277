package pipeline

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func loadHistory(t *testing.T, text string) (*Pipeline, error) {
	path := filepath.Join(t.TempDir(), "p.yaml")
	if err := os.WriteFile(path, []byte("url: http://127.0.0.1\ndefaults: {path: /t}\n"+text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path)
}

func TestHistoryTablesAreNamed(t *testing.T) {
	const tasks = `tasks: {a: {table: bill}, b: {table: bill, history: {chain: {every: run}, incremental: {every: halfhour}, full: {every: week, table: own}}}}`
	for top, want := range map[string]string{
		"":                                     "bill bill_chain bill_incremental own",
		"naming: {business: ads, system: 1}\n": "ods_ads01_bill_da ods_ads01_bill_rc ods_ads01_bill_hhi own",
		"naming: {business: ads, system: 08, every: hour}\n": "ods_ads08_bill_ha ods_ads08_bill_rc ods_ads08_bill_hhi own",
	} {
		p, err := loadHistory(t, top+tasks)
		if err != nil {
			t.Fatal(err)
		}
		settings := p.Tasks[0].Settings
		got := settings.GetTarget().GetTable()
		for _, h := range settings.GetHistories() {
			got += " " + h.GetTable()
		}
		if got != want || !settings.GetTarget().GetTracked() {
			t.Errorf("%s got %s, want %s", top, got, want)
		}
	}
}

func TestHistoryThatIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"tasks: {t: {history: {full: {every: run}}}}":                                                        `unknown value "run"`,
		"tasks: {t: {history: {full: {every: month, keep: 24m}}}}":                                           "m is minutes",
		"tasks: {t: {history: {full: {every: day, archive: cold}}}}":                                         "goes only with keep",
		"tasks: {t: {history: {full: {every: day, keep: 2d, archive: 'gs://cold'}}}}":                        "s3://bucket/prefix",
		"tasks: {t: {history: {full: {every: day, keep: 2d, keep_dates: [11-11]}}}}":                         "is not a date",
		"tasks: {t: {history: {chain: {every: day, keep: 2d}}}}":                                             "unknown key",
		"tasks: {t: {history: {full: {every: day}}}, t_full_latest: {}}":                                     "also the name of another table",
		"tasks: {" + strings.Repeat("t", 55) + ": {history: {full: {every: day}}}}":                          "set table here to a shorter one",
		"tasks: {t: {history: {full: {every: day}}}, u: {table: t, history: {chain: {every: day}}}}":         "they share one history",
		"tasks: {t: {key: [id, content_hash], partition: {by: at, every: day}}}":                             "use history.chain",
		"naming: {business: ads, system: 100}\ntasks: {t: {}}":                                               "from 0 to 99",
		"naming: {business: ads, system: 1}\ntasks: {t: {table: " + strings.Repeat("t", 55) + ", path: /t}}": "PostgreSQL keeps only 63",
	} {
		if _, err := loadHistory(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}
