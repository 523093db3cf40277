# One repository's issues and their comments, from Gitea.
# Export GITEA_URL (https://git.example.com), GITEA_REPO (owner/name) and GITEA_TOKEN (scope read:issue).

url: ${GITEA_URL}/api/v1/repos/${GITEA_REPO}
auth: {header: {Authorization: "token ${GITEA_TOKEN}"}}
schema: gitea
schedule: "*/15 * * * *"

defaults:
  # Gitea caps a page at 50, whatever is asked for.
  paging: {page: page, size: {limit: 50}, total: header.X-Total-Count}
  deletes: all

tasks:
  # Without state: all, an issue that is closed would look deleted.
  issues: {path: /issues, params: {state: all, type: issues}}
  # Those on pull requests too. A comment's issue_url is its issue's html_url.
  comments: {path: /issues/comments}
