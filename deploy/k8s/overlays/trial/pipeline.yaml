# The example, with its token in a mounted file and its other variables filled in.
extends: billiards.yaml
name: billiards
url: http://sample:8080
auth: {bearer: "${file:/etc/sluice/source/token}"}

defaults:
  params: {siteId: 2790685415443269}
  scope: {site_id: 2790685415443269}
  # The sample has only the last two weeks, so long steps pass the empty months quickly.
  time: {start: 2025-01-01, step: 30d}
  # Small pages, so that there is a backlog to scale on.
  paging: {page: page, size: {limit: 20}, total: total}
