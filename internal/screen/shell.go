package screen

import (
	"regexp"
	"strings"
)

var bareWord = regexp.MustCompile(`^[\pL\pN_@%+:,./-]+$`)

// ShellWord quotes a word of a command, if a shell would not take it as it is.
func ShellWord(word string) string {
	if bareWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
