# One repository's issues (pull requests are among them), comments and labels, from GitHub.
# Export GITHUB_REPO (owner/name) and GITHUB_TOKEN.

url: https://api.github.com/repos/${GITHUB_REPO}
auth: {bearer: "${GITHUB_TOKEN}"}
schema: github
schedule: "*/15 * * * *"
rate: 1/s # under a token's 5,000 requests an hour

defaults:
  headers: {Accept: application/vnd.github+json, X-GitHub-Api-Version: "2022-11-28"}
  paging: {link: header, size: {per_page: 100}}
  # A rate limit can come as a 403.
  errors: [{status: 403, then: retry}]
  # `since` filters by the last update, so a run reads only what changed, and sees no deletes.
  time: {from_param: since, start: 2008-01-01, lookback: 10m}

tasks:
  # Oldest first: sorted by update, an edit during the read would push a row past the pages.
  issues: {path: /issues, sync: window, params: {state: all, sort: created, direction: asc}}
  comments: {path: /issues/comments, sync: window, params: {sort: created, direction: asc}}
  labels: {path: /labels, deletes: all}
