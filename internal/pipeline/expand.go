package pipeline

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"unicode/utf8"
)

// variable is one ${} value.
type variable struct {
	// name is the environment variable's, or file:PATH.
	name   string
	value  string
	secret bool
	number bool
}

var (
	reference    = regexp.MustCompile(`\$\$\{|\$\{[^}]*\}?`)
	variableForm = regexp.MustCompile(`^\$\{([A-Za-z_]\w*|file:[^}]+?)(?::(int|secret))?\}$`)
	wholeNumber  = regexp.MustCompile(`^-?(0|[1-9]\d*)$`)
)

// expand fills in a scalar's ${} values. What they yield is not expanded again.
func (l *loader) expand(n *node) {
	var text, shown strings.Builder
	written, end := n.text, 0
	for _, span := range reference.FindAllStringIndex(written, -1) {
		v := variable{value: "${"}
		if ref := written[span[0]:span[1]]; ref != "$${" {
			var err error
			if v, err = l.lookUp(n, ref); err != nil {
				n.broken = l.dispensable(n) && variableForm.MatchString(ref) // which keeps it from being reported
				l.reject(n, "%v", err)
				return
			}
			if !l.spend(n, &node{text: v.value}) {
				return
			}
			n.variables = append(n.variables, v)
			if v.number && ref == written {
				n.kind = kindLiteral
			}
		}
		text.WriteString(written[end:span[0]] + v.value)
		shown.WriteString(written[end:span[0]] + v.shown())
		end = span[1]
	}
	n.text, n.shown = text.String()+written[end:], shown.String()+written[end:]
}

func (v variable) shown() string {
	if v.secret {
		return mask
	}
	return v.value
}

func (l *loader) lookUp(n *node, ref string) (variable, error) {
	match := variableForm.FindStringSubmatch(ref)
	if match == nil {
		return variable{}, errors.New("a ${} value is ${NAME}, ${NAME:int}, ${NAME:secret} or ${file:PATH}; write $${ for a literal ${")
	}
	v := variable{name: match[1], number: match[2] == "int", secret: match[2] == "secret"}
	if path, ok := strings.CutPrefix(v.name, "file:"); ok {
		content, err := l.read(beside(n, path), maxValueSize)
		if err != nil {
			return v, fmt.Errorf("read %s: %w", beside(n, path), err)
		}
		v.value = strings.TrimRight(string(content), "\r\n")
	} else if v.value, ok = os.LookupEnv(v.name); !ok {
		return v, fmt.Errorf("the environment variable %s is not set; set it with: export %[1]s=VALUE", v.name)
	}
	switch {
	case !utf8.ValidString(v.value):
		return v, fmt.Errorf("the value of ${%s} is not UTF-8 text", v.name)
	case v.number && !wholeNumber.MatchString(v.value):
		return v, fmt.Errorf("the value of ${%s} must be a whole number with no leading zero; drop :int to use it as text", v.name)
	}
	return v, nil
}
