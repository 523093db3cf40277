package pipeline

import (
	"errors"
	"fmt"
	"math/big"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/sluice/sluice/proto/sluicev1"
)

// maxIdentifier is the length past which PostgreSQL cuts a name.
const maxIdentifier = 63

var conflictNames = []string{"update", "backfill", "nothing"}

// ParseConflict reads a conflict mode: update, backfill or nothing.
func ParseConflict(text string) (sluicev1.Target_Conflict, error) {
	if !slices.Contains(conflictNames, text) {
		return 0, fmt.Errorf("unknown conflict mode %q%s", text, suggest(text, conflictNames))
	}
	return sluicev1.Target_Conflict(sluicev1.Target_Conflict_value["CONFLICT_"+strings.ToUpper(text)]), nil
}

func validInteger(text string, least, most int) error {
	if n, err := strconv.Atoi(text); err != nil || n < least || n > most {
		return fmt.Errorf("must be a whole number from %d to %d, not %q", least, most, text)
	}
	return nil
}

var decimalForm = regexp.MustCompile(`^-?\d{1,40}(\.\d{1,40})?$`)

func parseDecimal(text string) (*big.Rat, error) {
	if !decimalForm.MatchString(text) {
		return nil, fmt.Errorf("%q is not a decimal number such as 100 or 0.5", text)
	}
	number, _ := new(big.Rat).SetString(text)
	return number, nil
}

func validDivisor(text string) error {
	divisor, err := parseDecimal(text)
	if err == nil && divisor.Sign() == 0 {
		return errors.New("must not be zero")
	}
	return err
}

// parsePercent returns a share from 0 to 1.
func parsePercent(text string) (float64, error) {
	digits, marked := strings.CutSuffix(text, "%")
	if percent, err := parseDecimal(digits); marked && err == nil {
		if share, _ := percent.Quo(percent, big.NewRat(100, 1)).Float64(); share >= 0 && share <= 1 {
			return share, nil
		}
	}
	return 0, fmt.Errorf("must be a share from 0%% to 100%%, such as 30%%, not %q", text)
}

func validPattern(text string) error {
	_, err := regexp.Compile(text)
	return err
}

func validName(name string) error {
	if name == "" || strings.ContainsRune(name, 0) {
		return errors.New("a name must not be empty or hold a NUL character")
	}
	return nil
}

func validIdentifier(name string) error {
	if len(name) > maxIdentifier {
		return fmt.Errorf("the name %q has %d bytes, and PostgreSQL keeps only %d", name, len(name), maxIdentifier)
	}
	return validName(name)
}

func validSchema(name string) error {
	if name == "sluice" {
		return errors.New("the schema sluice holds Sluice's own tables; choose another")
	}
	if strings.HasPrefix(name, "pg_") || name == "information_schema" {
		return fmt.Errorf("the schema %s is reserved by PostgreSQL; choose another", name)
	}
	return validIdentifier(name)
}

func validColumn(name string) error {
	switch name {
	case "payload", "content_hash", "fetched_at":
		return fmt.Errorf("%s is a metadata column that Sluice fills; choose another name", name)
	case "tableoid", "xmin", "xmax", "cmin", "cmax", "ctid":
		return fmt.Errorf("%s is a system column of PostgreSQL; choose another name", name)
	}
	return validIdentifier(name)
}

func validURL(text string) error {
	u, err := url.Parse(text)
	switch {
	case err != nil, u.Scheme != "http" && u.Scheme != "https", u.Hostname() == "":
		return errors.New("must be a URL that starts with https:// or http://, such as https://api.example.com/v1")
	case strings.Contains(text, "#"):
		return errors.New("must not have a #fragment; write a literal # as %23")
	case runTimeValue.MatchString(text):
		return errors.New("cannot hold run-time values such as {each}; put that part in path")
	}
	return nil
}

var urlScheme = regexp.MustCompile(`^(?i:https?)://`)

func validPath(text string) error {
	path, _, _ := strings.Cut(text, "?")
	_, err := url.PathUnescape(path)
	switch {
	case urlScheme.MatchString(text):
		return errors.New("is appended to url, so it cannot be a whole URL; give the task its own url")
	case err != nil, strings.Contains(text, "#"), strings.ContainsFunc(text, unicode.IsControl):
		return errors.New("must be the path of a URL, on one line; write a literal % as %25 and # as %23")
	}
	return nil
}

var headerName = regexp.MustCompile("^[\\w!#$%&'*+.^`|~-]+$")

func validHeaderName(name string) error {
	if !headerName.MatchString(name) {
		return errors.New("a header's name may hold only ASCII letters, digits and marks such as - and _")
	}
	switch strings.ToLower(name) {
	case "content-length", "transfer-encoding":
		return errors.New("this header is set from the request's body")
	}
	return nil
}

func validHeaderValue(text string) error {
	if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f }) {
		return errors.New("goes into a header, so it must not hold a line break or another control character")
	}
	return nil
}
