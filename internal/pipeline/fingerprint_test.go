package pipeline

import "testing"

const printedKeys = "path: /a, params: {a: 1, b: x}, time: {start: 2025-01-01}"

// A new value here would restart every unfinished run on upgrade.
func TestFingerprintIsFixed(t *testing.T) {
	inFolder(t)
	same(t, loadTask(t, printedKeys).Fingerprint, "3eb6efb627eeb2a305f563f6eabe9136")
}

func TestFingerprintIgnoresPaceAndSpelling(t *testing.T) {
	inFolder(t)
	want := loadTask(t, printedKeys).Fingerprint
	for _, content := range []string{
		oneTask(printedKeys + ", rate: 1/s, retry: {attempts: 2}, timeout: 1s, concurrency: 1, schedule: '@daily'"),
		oneTask(`time: {start: "2025-01-01"}, params: {b: "x", a: 1}, path: '/a', key: null`),
		oneTask("") + "defaults: {" + printedKeys + "}",
	} {
		same(t, load(t, content).Tasks[0].Fingerprint, want)
	}
}

func TestFingerprintFollowsWhatIsReadAndWritten(t *testing.T) {
	inFolder(t)
	seen := map[string]string{}
	for _, c := range [][2]string{
		{"1", oneTask("")},
		{"1", oneTask("") + "timezone: Asia/Tokyo"},
		{"1", oneTask("") + "schema: other"},
		{"1", oneTask(`params: {a: "${V}"}`)},
		{"2", oneTask(`params: {a: "${V}"}`)},
		{"2", oneTask(`params: {a: "${V:int}"}`)},
		{"1", oneTask("nulls: [null]")},
		{"1", oneTask("nulls: [NULL]")},
		{"1", oneTask("columns: {rate: {}}")},
		{"1", oneTask("deletes: all")},
	} {
		t.Setenv("V", c[0])
		fingerprint := load(t, c[1]).Tasks[0].Fingerprint
		if other, taken := seen[fingerprint]; taken {
			t.Errorf("one fingerprint for\n%s\nand\n%s", other, c[1])
		}
		seen[fingerprint] = c[1]
	}
}
