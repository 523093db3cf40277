//go:build servers

package deploy

import (
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/sluice/sluice/e2e/rig"
)

// expectConsole fails unless the fetchers' console takes the tokens that the manual gives, and no less.
// The stage is on loopback, but a token that is set applies there as it does anywhere.
func (s *stage) expectConsole(address string) {
	s.t.Helper()
	for _, c := range s.replicas("fetcher") {
		s.mount(c, c.args[0], c.files[c.args[0]]+"\ndatasets: {members: {table: member_profiles}}\n")
	}
	const download = "/api/v1/datasets/billiards/members/export"
	for _, want := range []struct {
		path, token string
		status      int
		text        string
	}{
		{"/", "trial-console-token", 200, "ODS_MEMBER"},
		{download, "trial-datasets-token", 200, "site_id"},
		{"/api/v1/tasks", "trial-datasets-token", 403, "only reads datasets"},
		{download, "", 401, "needs a token"},
		{"/", "", 401, "Sign in"},
		{"/readyz", "", 200, "ok"},
		{"/metrics", "", 200, "sluice_backlog_messages"},
	} {
		rig.Until(s.t, func() error {
			request := ok(http.NewRequestWithContext(s.t.Context(), "GET", "http://"+address+want.path, nil))
			request.Header.Set("Authorization", "Bearer "+want.token)
			response, err := http.DefaultClient.Do(request)
			if err != nil {
				return err
			}
			defer response.Body.Close()
			body, err := io.ReadAll(response.Body)
			if err == nil && (response.StatusCode != want.status || !strings.Contains(string(body), want.text)) {
				err = fmt.Errorf("want %+v, and got %s: %.300s", want, response.Status, body)
			}
			return err
		})
	}
}
