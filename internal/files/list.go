package files

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sys/unix"
)

// maxFiles is far above real use: a file a minute for half a year.
const maxFiles = 250_000

// file is one that a task's globs match.
type file struct {
	// name is as the glob spells it, and path is where to open it.
	name, path string
	stat       stat
}

func (s *Source) file(name string) file {
	if filepath.IsAbs(name) {
		return file{name: name, path: name}
	}
	return file{name: name, path: filepath.Join(s.Dir, name)}
}

func (f file) String() string { return strings.ToValidUTF8(f.name, "\uFFFD") }

const filePrefix = "file:"

func (f file) memo() string { return filePrefix + strconv.Quote(f.name) }

// stat changes whenever a file does. Times are Unix nanoseconds.
type stat struct {
	Size     int64 `json:"size"`
	Modified int64 `json:"modified"`
	// Changed also moves when a copy keeps its original's size and time.
	Changed int64 `json:"changed"`
}

func newStat(raw *unix.Stat_t) stat { return stat{raw.Size, raw.Mtim.Nano(), raw.Ctim.Nano()} }

func statOf(open *os.File) (stat, error) {
	var raw unix.Stat_t
	err := unix.Fstat(int(open.Fd()), &raw)
	return newStat(&raw), err
}

// age is how long ago the file was last written.
func (s stat) age() time.Duration {
	return max(0, time.Since(time.Unix(0, min(s.Modified, s.Changed))))
}

// list returns the regular files that the globs match, the oldest first.
func (s *Source) list() ([]file, error) {
	var found []file
	seen := map[string]bool{}
	for _, glob := range s.Globs {
		base, pattern := doublestar.SplitPattern(path.Clean(glob))
		folder := s.file(base).path
		if _, err := os.Stat(folder); err != nil {
			return nil, fmt.Errorf("list the folder %s: %w. Check files, where a relative path starts at the pipeline file's folder", folder, withoutPath(err))
		}
		options := []doublestar.GlobOption{doublestar.WithFailOnIOErrors()}
		if strings.Contains(pattern, "**") { // links could lead it round in a circle
			options = append(options, doublestar.WithNoFollow())
		}
		err := doublestar.GlobWalk(os.DirFS(folder), pattern, func(match string, _ fs.DirEntry) error {
			f := s.file(path.Join(base, match))
			if seen[f.path] || isScratch(match, pattern) {
				return nil
			}
			var raw unix.Stat_t
			if err := unix.Stat(f.path, &raw); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf("%s: %w", f, err)
			}
			if f.stat = newStat(&raw); raw.Mode&unix.S_IFMT == unix.S_IFREG {
				found, seen[f.path] = append(found, f), true
			}
			if len(found) > maxFiles {
				return fmt.Errorf("more than %d files match. Move old ones away, or narrow files", maxFiles)
			}
			return nil
		}, options...)
		if err != nil {
			return nil, fmt.Errorf("list %s: %s", glob, err.Error())
		}
	}
	slices.SortFunc(found, func(a, b file) int {
		return cmp.Or(cmp.Compare(a.stat.Modified, b.stat.Modified), cmp.Compare(a.name, b.name))
	})
	return found, nil
}

// isScratch knows hidden files and folders, Office's lock files and unfinished downloads,
// unless the pattern asks for such a name.
func isScratch(name, pattern string) bool {
	starts := func(mark string) bool {
		return strings.Contains("/"+name, "/"+mark) && !strings.Contains("/"+pattern, "/"+mark)
	}
	ends := func(mark string) bool { return strings.HasSuffix(name, mark) && !strings.HasSuffix(pattern, mark) }
	return starts(".") || starts("~$") || slices.ContainsFunc([]string{".tmp", ".part", ".partial", ".filepart", ".crdownload"}, ends)
}
