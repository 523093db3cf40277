package main

import (
	"net/url"
	"strings"

	"github.com/spf13/pflag"

	"github.com/sluice/sluice/internal/screen"
)

// command spells a command for the user to try next, with the flags that say
// which servers this one used. A URL that may hold a credential is left to fill in.
func (a *app) command(words ...string) string {
	line := append([]string{"sluice"}, each(words, screen.ShellWord)...)
	a.shared.VisitAll(func(flag *pflag.Flag) {
		name, value := flag.Name, flag.Value.String()
		switch {
		case !flag.Changed:
		case name == "db" && !plainDB(value), name == "nats" && strings.Contains(value, "@"):
			line = append(line, "--"+name, "URL")
		case name == "db", name == "data-dir", name == "namespace", strings.HasPrefix(name, "nats"):
			line = append(line, "--"+name, screen.ShellWord(value))
		}
	})
	return strings.Join(line, " ")
}

// plainDB reports whether a database's URL is sure to hold no password.
func plainDB(text string) bool {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" {
		return false
	}
	_, hasPassword := u.User.Password()
	rest := strings.ToLower(u.Path + u.Query().Encode() + u.RawQuery + u.Fragment)
	return !hasPassword && !strings.Contains(rest, "password") && !strings.Contains(rest, "@")
}
