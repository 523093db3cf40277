package pipeline

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxFileSize = 256 << 10
	// maxValueSize bounds a ${file:} value or a PEM file, which may be a bundle of authorities.
	maxValueSize = 1 << 20
	// maxGrowth bounds what aliases, ${} values and defaults add to the files.
	maxGrowth  = 64 << 20
	maxDepth   = 32
	maxKeys    = 10000
	maxKeySize = 255
	maxExtends = 8
	maxTasks   = 1000
)

// loader is the state of one Load.
type loader struct {
	report
	inputs   []string
	sums     []inputSum
	leaves   []leaf
	secrets  []Secret
	growth   int
	warnings []string
	// offline lets values that shape no row be missing.
	offline bool
	// onlyDatasets lets values that bear on no dataset be missing.
	onlyDatasets bool
}

// Load reads a pipeline file, in YAML or JSON. Its error lists every problem
// that it found, one to a line, as "file:line: key: message". None shows a secret.
func Load(path string) (*Pipeline, error) { return new(loader).load(path) }

func (l *loader) load(path string) (*Pipeline, error) {
	l.heirs = map[problem][]string{}
	content, err := l.read(path, maxFileSize)
	if err != nil {
		return nil, fmt.Errorf("read pipeline file %s: %w", path, err)
	}
	root := l.extend(l.parse(path, content), []string{filepath.Clean(path)})
	if root == nil {
		return nil, l.err()
	}
	l.check(root)
	p := l.resolve(root, path)
	if err := l.err(); err != nil {
		return nil, err
	}
	p.Inputs, p.sums, p.Warnings = l.inputs, l.sums, slices.Compact(l.warnings)
	slices.Sort(l.secrets)
	p.Secrets = slices.Compact(l.secrets)
	return p, nil
}

// read returns a file's text less any byte-order mark, and notes it as an
// input. Its errors leave the path out.
func (l *loader) read(path string, limit int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, withoutPath(err)
	}
	defer file.Close()
	text := transform.NewReader(file, unicode.BOMOverride(transform.Nop))
	content, err := io.ReadAll(io.LimitReader(text, int64(limit)+1))
	if err != nil {
		return nil, withoutPath(err)
	}
	if len(content) > limit {
		return nil, fmt.Errorf("it is larger than the limit of %d KiB", limit>>10)
	}
	if !slices.Contains(l.inputs, path) {
		l.inputs = append(l.inputs, path)
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() { // a pipe can be read only once
			l.sums = append(l.sums, inputSum{path, sha256.Sum256(content)})
		}
	}
	return content, nil
}

// inputSum is the hash of an input as it was read.
type inputSum struct {
	path string
	sum  [sha256.Size]byte
}

// Changed reports whether an input is no longer as Load read it. It goes by
// content, since Kubernetes updates a mounted file by moving a link.
func (p *Pipeline) Changed() bool {
	return slices.ContainsFunc(p.sums, func(was inputSum) bool {
		content, err := new(loader).read(was.path, maxValueSize)
		return err != nil || sha256.Sum256(content) != was.sum
	})
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// beside resolves a path against the folder of the file that n is in.
func beside(n *node, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(filepath.Dir(n.file), path)
}

// spend counts a copy of value, made at n, against maxGrowth. It reports whether the copy fits.
func (l *loader) spend(n, value *node) bool {
	if l.growth <= maxGrowth {
		if l.growth += value.weight(); l.growth <= maxGrowth {
			return true
		}
		l.fail(n, "aliases, ${} values and defaults expand the file past the limit of %d MiB", maxGrowth>>20)
	}
	n.broken = true
	return false
}

// extend lays root over the file that it extends. The chain is the files read on the way.
func (l *loader) extend(root *node, chain []string) *node {
	extends := root.get("extends")
	if extends == nil {
		return root
	}
	if !extends.scalar() || strings.Contains(extends.text, "${") {
		l.fail(extends, "must be the path of a file, without ${} values")
		return nil
	}
	path := beside(extends, extends.text)
	switch {
	case slices.Contains(chain, path):
		l.fail(extends, "the files extend each other: %s", strings.Join(append(chain, path), " → "))
		return nil
	case len(chain) > maxExtends:
		l.fail(extends, "more than %d files are extended in a row", maxExtends)
		return nil
	}
	content, err := l.read(path, maxFileSize)
	if err != nil {
		l.fail(extends, "read %s: %v", path, err)
		return nil
	}
	base := l.extend(l.parse(path, content), append(chain, path))
	if base == nil {
		return nil
	}
	return mergeFiles(base, root)
}
