package probe

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/cell"
	"github.com/sluice/sluice/internal/document"
	"github.com/sluice/sluice/internal/pipeline"
)

var authorization = regexp.MustCompile(`^([A-Za-z-]{2,20}) +(\S.*)$`)

// auth writes the request's credentials as the file's auth, and returns the
// headers and query parameters that are left.
func (f *file) auth() (headers, query []pipeline.Param) {
	var parts, inHeader, inQuery []string
	if f.api.Auth != nil {
		parts = append(parts, f.basic(f.api.Auth.Basic))
	}
	for _, param := range f.api.Headers {
		value, _ := document.Parse([]byte(param.JSON))
		switch match := authorization.FindStringSubmatch(value.Text()); {
		case !isSecret(param.Name, value):
			headers = append(headers, param)
		case param.Name != "Authorization" || match == nil:
			inHeader = append(inHeader, scalar(param.Name)+`: "`+f.variable(param.Name, value.Text(), "the "+param.Name+" header")+`"`)
		case strings.EqualFold(match[1], "Bearer") && f.api.Auth == nil:
			parts = append(parts, `bearer: "`+f.variable("token", match[2], "the token of the Authorization header")+`"`)
		default:
			inHeader = append(inHeader, `Authorization: "`+match[1]+" "+f.variable("token", match[2], "what follows "+match[1]+" in the Authorization header")+`"`)
		}
	}
	for _, param := range f.api.Query {
		if value, _ := document.Parse([]byte(param.JSON)); isSecret(param.Name, value) {
			inQuery = append(inQuery, scalar(param.Name)+": "+f.value(param.Name, value))
		} else {
			query = append(query, param)
		}
	}
	if inHeader != nil {
		parts = append(parts, "header: {"+strings.Join(inHeader, ", ")+"}")
	}
	if inQuery != nil {
		parts = append(parts, "query: {"+strings.Join(inQuery, ", ")+"}")
	}
	if parts != nil {
		f.top = append(f.top, "auth: {"+strings.Join(parts, ", ")+"}")
	}
	return headers, query
}

func (f *file) basic(b *pipeline.Basic) string {
	if b.Password == "" {
		return `basic: {user: "` + f.variable("key", b.User, "the user in the URL") + `"}`
	}
	return "basic: {user: " + scalar(b.User) + `, password: "` + f.variable("password", string(b.Password), "the password in the URL") + `"}`
}

func isSecret(name string, value document.Value) bool {
	kind := value.Kind()
	return pipeline.SecretName(name) && (kind == cell.String || kind == cell.Number) && !slices.Contains([]string{"", "true", "false"}, value.Text())
}

// value writes a parameter, or a ${} value in place of one that is named like a credential.
func (f *file) value(name string, value document.Value) string {
	if !isSecret(name, value) {
		return plainValue(name, value)
	}
	reference := f.variable(name, value.Text(), "the "+scalar(name)+" parameter")
	if value.Kind() == cell.Number {
		reference = strings.TrimSuffix(reference, "}") + ":int}"
	}
	return `"` + reference + `"`
}

var notInName = regexp.MustCompile(`[^A-Z0-9]+`)

// variable notes a secret, and returns the ${} value that stands for it.
func (f *file) variable(role, secret, holds string) string {
	stem := notInName.ReplaceAllString(strings.ToUpper(f.source+"_"+strings.TrimPrefix(role, "X-")), "_")
	name := stem
	for n := 2; slices.ContainsFunc(f.variables, func(v Variable) bool { return v.Name == name }); n++ {
		name = fmt.Sprintf("%s_%d", stem, n)
	}
	f.variables, f.secrets = append(f.variables, Variable{name, holds}), append(f.secrets, pipeline.Secret(secret))
	return "${" + name + "}"
}
