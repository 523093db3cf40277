//go:build servers

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice/sluice/e2e/rig"
)

const giteaSettings = `
RUN_MODE = prod
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %s
ROOT_URL = http://%s/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
[picture]
DISABLE_GRAVATAR = true
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[log]
LEVEL = Warn
`

// gitea is a real server on loopback, with the repository acme/tools.
type gitea struct {
	t          *testing.T
	url, token string
}

func startGitea(t *testing.T) *gitea {
	t.Helper()
	address := rig.Address(t)
	command := giteaCommand(t, address)
	var output string
	for _, args := range []string{
		"migrate",
		"admin user create --username acme --random-password --email acme@example.com --must-change-password=false",
		"admin user generate-access-token --username acme --scopes all --raw",
	} {
		result, err := rig.Start(t, command(strings.Fields(args)...)).Wait(rig.Patience)
		if err != nil || result.Code != 0 {
			t.Fatalf("gitea %s: exit status %d, %v", args, result.Code, err)
		}
		output = result.Stdout
	}
	rig.Start(t, command("web"))
	rig.Until(t, func() error {
		_, err := rig.Get(address, "/api/healthz")
		return err
	})
	g := &gitea{t: t, url: "http://" + address, token: rig.Tail(output, 1)}
	g.call(http.MethodPost, "/user/repos", object{"name": "tools", "private": true})
	return g
}

// giteaCommand makes a server's folder, and returns how to run gitea in it. Gitea refuses to run as root.
func giteaCommand(t *testing.T, address string) func(args ...string) rig.Command {
	t.Helper()
	must := func(err error) {
		if err != nil {
			t.Fatalf("set up gitea, as make test-all does: %v", err)
		}
	}
	program, err := exec.LookPath("gitea")
	must(err)
	dir, err := os.MkdirTemp("", "sluice-gitea-") // only its owner may enter a t.TempDir
	must(err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	_, port, _ := net.SplitHostPort(address)
	settings := filepath.Join(dir, "app.ini")
	must(os.WriteFile(settings, fmt.Appendf(nil, giteaSettings, port, address), 0o600))

	line, env := []string{program, "--work-path", dir, "--config", settings}, []string{"HOME=" + dir}
	if os.Geteuid() == 0 {
		const nobody = 65534
		must(os.Chown(dir, nobody, nobody))
		must(os.Chown(settings, nobody, nobody))
		line = append([]string{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "--pdeathsig=keep"}, line...)
		env = append(env, "USER=nobody")
	}
	return func(args ...string) rig.Command {
		return rig.Command{Path: line[0], Args: append(line[1:len(line):len(line)], args...), Dir: dir, Env: env}
	}
}

// call makes a request that must succeed. It may be used from any goroutine.
func (g *gitea) call(method, path string, body object) []byte {
	encoded, _ := json.Marshal(body)
	request, _ := http.NewRequestWithContext(g.t.Context(), method, g.url+"/api/v1"+path, bytes.NewReader(encoded))
	request.Header = http.Header{"Authorization": {"token " + g.token}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		g.t.Error(err)
		return nil
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode >= http.StatusMultipleChoices {
		g.t.Errorf("%s %s: %s %s (%v)", method, path, response.Status, answer, err)
	}
	return answer
}

// issues sends a request to a path under the repository's issues.
func (g *gitea) issues(method string, path any, body object) {
	g.call(method, strings.TrimSuffix(fmt.Sprint("/repos/acme/tools/issues/", path), "/"), body)
}

// list reads all of a list that is not changing, in pages of another size than the example's.
func (g *gitea) list(path string) (all []object) {
	for number := 1; ; number++ {
		var page []object
		if err := json.Unmarshal(g.call(http.MethodGet, fmt.Sprintf("/repos/acme/tools%slimit=37&page=%d", path, number), nil), &page); err != nil {
			g.t.Fatal(err)
		}
		if len(page) == 0 {
			return all
		}
		all = append(all, page...)
	}
}
