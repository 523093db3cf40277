package local

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// packaged are the places where packages put the server, off the PATH.
var packaged = []string{
	"/usr/lib/postgresql/*/bin", // Debian, Ubuntu
	"/usr/pgsql-*/bin",          // RHEL, Fedora
	"/usr/libexec/postgresql*",  // Alpine
	"/opt/homebrew/opt/postgresql*/bin",
	"/usr/local/opt/postgresql*/bin",
	"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
	"/Applications/Postgres.app/Contents/Versions/*/bin",
	"/usr/local/pgsql/bin",
}

const installHint = "Install them (Debian, Ubuntu: sudo apt-get install postgresql; RHEL, Fedora: sudo dnf install postgresql-server; " +
	"macOS: brew install postgresql@17), or name a database with --db"

// findBinaries returns the folder of the server's programs. A data directory
// works only with the major version that made it; an empty major takes any.
func findBinaries(major string) (string, error) {
	for _, dir := range candidates() {
		if missing(filepath.Join(dir, "initdb")) {
			continue
		}
		if found := majorVersion(dir); found != "" && (major == "" || found == major) {
			return dir, nil
		}
	}
	if major != "" {
		return "", fmt.Errorf("PostgreSQL %s made the data folder, and its server binaries are not installed. Install that version, or choose another --data-dir", major)
	}
	return "", fmt.Errorf("PostgreSQL's server binaries are not installed. %s", installHint)
}

// candidates lists the PATH, then what pg_config names, then packages from the newest.
func candidates() []string {
	dirs := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool { return !filepath.IsAbs(dir) })
	if output, err := exec.Command("pg_config", "--bindir").Output(); err == nil {
		dirs = append(dirs, strings.TrimSpace(string(output)))
	}
	for _, pattern := range packaged {
		matches, _ := filepath.Glob(pattern)
		slices.SortFunc(matches, func(a, b string) int { return cmp.Compare(firstNumber(b), firstNumber(a)) })
		dirs = append(dirs, matches...)
	}
	return dirs
}

var number = regexp.MustCompile(`\d+`)

// majorVersion is empty when dir holds no server that runs.
func majorVersion(dir string) string {
	output, _ := exec.Command(filepath.Join(dir, "postgres"), "--version").Output()
	return string(number.Find(output))
}

func firstNumber(text string) int {
	n, _ := strconv.Atoi(number.FindString(text))
	return n
}
