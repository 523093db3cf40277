package column

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestName(t *testing.T) {
	for path, want := range map[string]string{
		"siteId": "site_id", "SiteID": "site_id", "site_Id": "site_id", "SITE_ID": "site_id", "HTTPStatus": "http_status",
		"userIDs": "user_ids", "userIDsByDay": "user_ids_by_day", "APIUsage": "api_usage", "line1Text": "line1_text",
		"site.shopName": "site__shop_name", "first name": "first_name", "@id": "_id", `a"; --`: "a_____", "2fa": "2fa",
		"门店ID": "门店id", "ÉtatCivil": "état_civil", "नाम": "नाम", "": "_", "\x00": "_",
	} {
		if got := Name(strings.Split(path, ".")); got != want {
			t.Errorf("Name(%q) = %q, want %q", path, got, want)
		}
	}
}

func TestLoose(t *testing.T) {
	for want, names := range map[string][]string{"siteid": {"siteId", "SITE_ID", "Site Id", "site-id"}, "οδοσ": {"ΟΔΟΣ", "οδος"}, "a.b": {"A.B"}} {
		for _, name := range names {
			if got := Loose(name); got != want {
				t.Errorf("Loose(%q) = %q, want %q", name, got, want)
			}
		}
	}
}

func TestDistinctDependsOnThePathAlone(t *testing.T) {
	taken := func(name string) bool { return name == "site_id" }
	for key, want := range map[string]string{"shopName": "shop_name", "siteId": "site_id_ec3048", "SiteID": "site_id_e1d4cb", "xmin": "xmin_1606f2"} {
		if got := Distinct([]string{key}, taken); got != want {
			t.Errorf("Distinct(%q) = %q, want %q", key, got, want)
		}
	}
}

func TestDistinctNamesAreUsable(t *testing.T) {
	key := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"a", "A", "ctid", strings.Repeat("台", 30)}))
	rapid.Check(t, func(t *rapid.T) {
		names := slices.Clone(systemColumns)
		for _, path := range rapid.SliceOf(rapid.SliceOfN(key, 1, 2)).Draw(t, "paths") {
			name := Distinct(path, func(name string) bool { return slices.Contains(names[len(systemColumns):], name) })
			if name == "" || len(name) > maxName || !utf8.ValidString(name) || slices.Contains(names, name) {
				t.Fatalf("%q is named %q, after %q", path, name, names)
			}
			names = append(names, name)
		}
	})
}
