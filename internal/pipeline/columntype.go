package pipeline

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// bounds is the range of one modifier of a type.
type bounds struct{ least, most int }

var (
	length    = []bounds{{1, 10485760}}
	precision = []bounds{{0, 6}}
	digits    = []bounds{{1, 1000}, {0, 1000}}
)

// columnTypes are the types that a column may declare, with the modifiers that each takes.
var columnTypes = map[string][]bounds{
	"text": nil, "varchar": length, "character varying": length, "char": length, "character": length,
	"smallint": nil, "integer": nil, "int": nil, "bigint": nil, "int2": nil, "int4": nil, "int8": nil,
	"numeric": digits, "decimal": digits, "real": nil, "double precision": nil, "float4": nil, "float8": nil,
	"boolean": nil, "bool": nil, "date": nil, "interval": nil,
	"timestamptz": precision, "timestamp": precision, "time": precision, "timetz": precision,
	"timestamp with time zone": nil, "timestamp without time zone": nil,
	"json": nil, "jsonb": nil, "uuid": nil, "bytea": nil, "inet": nil, "cidr": nil, "macaddr": nil,
}

var typeForm = regexp.MustCompile(`^([a-z][a-z0-9 ]*?) ?(?:\( ?(\d+) ?(?:, ?(\d+) ?)?\))? ?(\[\])?$`)

// parseColumnType returns a type in a spelling that is safe to put into DDL as it is.
func parseColumnType(text string) (string, error) {
	match := typeForm.FindStringSubmatch(strings.Join(strings.Fields(strings.ToLower(text)), " "))
	if match == nil {
		return "", fmt.Errorf("%q is not a type such as text, numeric(18,2) or bigint[]", text)
	}
	name, array := match[1], match[4]
	allowed, known := columnTypes[name]
	if !known {
		return "", fmt.Errorf("unknown type %q%s", name, suggest(name, slices.Sorted(maps.Keys(columnTypes))))
	}
	modifiers := strings.Fields(match[2] + " " + match[3])
	if len(modifiers) > len(allowed) {
		return "", fmt.Errorf("%q has more numbers than %s takes", text, name)
	}
	for i, modifier := range modifiers {
		if n, err := strconv.Atoi(modifier); err != nil || n < allowed[i].least || n > allowed[i].most {
			return "", fmt.Errorf("the %s in %q must be from %d to %d", modifier, text, allowed[i].least, allowed[i].most)
		}
	}
	if len(modifiers) > 0 {
		name += "(" + strings.Join(modifiers, ",") + ")"
	}
	return name + array, nil
}
