//go:build servers

package deploy

import (
	"debug/elf"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/sluice/sluice/e2e/rig"
)

// target matches a stage that makes an image: its name, its program, where that goes, and its entry point.
var target = regexp.MustCompile(`FROM runtime AS (\w+)\nCOPY --from=build /out/(\w+) (\S+)\nENTRYPOINT \["(\S+)"\]`)

func TestTheDockerfileBuildsStaticPrograms(t *testing.T) {
	dockerfile, out := strings.ReplaceAll(read(checkout("Dockerfile")), "\\\n", ""), t.TempDir()
	variables := regexp.MustCompile(`(?m)^ENV (.*)`).FindStringSubmatch(dockerfile)[1]
	build := regexp.MustCompile(`(?m)^RUN --mount=\S+ (.*go build.*)`).FindStringSubmatch(dockerfile)[1]
	succeed(t, rig.Start(t, rig.Command{
		Path: "sh", Args: []string{"-c", strings.Replace(build, "/out/", `"$OUT"/`, 1)}, Dir: buildContext(t),
		Env: append(strings.Fields(variables), "OUT="+out, "TARGETOS=linux", "TARGETARCH="+runtime.GOARCH),
	}))

	images := map[string]bool{}
	for _, stage := range target.FindAllStringSubmatch(dockerfile, -1) {
		name, program, path, entry := stage[1], stage[2], stage[3], stage[4]
		if images[name] = true; program != name || path != entry {
			t.Errorf("the image %s has %s at %s, and starts %s", name, program, path, entry)
		}
		file := ok(elf.Open(filepath.Join(out, program)))
		if file.Section(".interp") != nil {
			t.Errorf("%s needs a C library, which its image lacks", program)
		}
		must(t, file.Close())
	}
	for _, o := range everything(t) {
		if o.isWorkload() && strings.HasPrefix(o.main().Image, "sluice") && !images[programOf(o.main().Image)] {
			t.Errorf("no target builds %s", o.main().Image)
		}
	}
}

// buildContext copies what .dockerignore lets in.
func buildContext(t *testing.T) string {
	dir := t.TempDir()
	for line := range strings.Lines(read(checkout(".dockerignore"))) {
		path, allowed := strings.CutPrefix(strings.TrimSpace(line), "!")
		switch {
		case !allowed:
		case ok(os.Stat(checkout(path))).IsDir():
			must(t, os.CopyFS(filepath.Join(dir, path), os.DirFS(checkout(path))))
		default:
			write(t, filepath.Join(dir, path), read(checkout(path)))
		}
	}
	return dir
}
