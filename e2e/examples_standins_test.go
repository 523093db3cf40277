package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// The stand-ins page, filter and refuse as their providers' references describe.

type object = map[string]any

// shelf holds a stand-in's records, in the order that it lists them.
type shelf struct {
	mu      sync.Mutex
	records []object
}

func newShelf(n int, record func(i int) object) *shelf {
	s := &shelf{}
	for i := range n {
		s.records = append(s.records, record(i))
	}
	return s
}

func (s *shelf) all() []object { return s.where(func(object) bool { return true }) }

func (s *shelf) where(wanted func(object) bool) []object {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.records), func(r object) bool { return !wanted(r) })
}

func (s *shelf) edit(i int, changes object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.records[i] = maps.Clone(s.records[i])
	maps.Copy(s.records[i], changes)
}

func (s *shelf) remove(i int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.records = slices.Delete(s.records, i, i+1)
}

func cutPage(records []object, from, size int) (page []object, more bool) {
	return records[min(from, len(records)):min(from+size, len(records))], from+size < len(records)
}

// placeAfter returns the place that follows the record with an id, or 0 for no such id.
func placeAfter(records []object, id string) int {
	return slices.IndexFunc(records, func(r object) bool { return r["id"] == id }) + 1
}

func queryNumber(r *http.Request, name string, otherwise int) int {
	if n, err := strconv.Atoi(r.URL.Query().Get(name)); err == nil {
		return n
	}
	return otherwise
}

func answerJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

type gitHub struct {
	issues, comments, labels *shelf
	// refused is set once a second page has met the secondary rate limit.
	refused atomic.Bool
}

func newGitHub() *gitHub {
	at := func(i int) string { return time.Date(2024, 1, 1, i, 0, 0, 0, time.UTC).Format(time.RFC3339) }
	return &gitHub{
		issues: newShelf(250, func(i int) object {
			return object{"id": 3_000_000_000 + i, "number": i + 1, "state": []string{"open", "closed"}[i/200], "user": object{"id": 1}, "updated_at": at(i)}
		}),
		comments: newShelf(130, func(i int) object {
			return object{"id": i + 1, "reactions": object{"+1": i, "-1": 0}, "updated_at": at(i)}
		}),
		labels: newShelf(9, func(i int) object { return object{"id": i + 1, "name": fmt.Sprint("area-", i), "default": false} }),
	}
}

func (g *gitHub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	list := map[string]*shelf{"issues": g.issues, "comments": g.comments, "labels": g.labels}[path.Base(r.URL.Path)]
	query, number, size := r.URL.Query(), queryNumber(r, "page", 1), min(queryNumber(r, "per_page", 30), 100)
	switch {
	case r.Header.Get("Authorization") != "Bearer "+exampleToken || r.UserAgent() == "" || list == nil:
		answerJSON(w, http.StatusNotFound, object{"message": "Not Found"})
		return
	case number == 2 && !g.refused.Swap(true):
		w.Header().Set("Retry-After", "1")
		answerJSON(w, http.StatusForbidden, object{"message": "You have exceeded a secondary rate limit."})
		return
	}
	state := cmp.Or(query.Get("state"), "open")
	page, more := cutPage(list.where(func(record object) bool {
		updated, _ := record["updated_at"].(string)
		return updated >= query.Get("since") && (list != g.issues || state == "all" || record["state"] == state)
	}), (number-1)*size, size)
	if more { // The link names the repository by its id.
		query.Set("page", strconv.Itoa(number+1))
		w.Header().Set("Link", fmt.Sprintf(`<http://%s/repositories/42/%s?%s>; rel="next"`, r.Host, path.Base(r.URL.Path), query.Encode()))
	}
	answerJSON(w, http.StatusOK, page)
}

type stripeAPI struct{ customers, charges, events *shelf }

// newStripe has an object of each kind an hour, newest first.
func newStripe() *stripeAPI {
	now := time.Now()
	at := func(i int) int { return int(now.Add(-time.Duration(i+1) * time.Hour).Unix()) }
	return &stripeAPI{
		customers: newShelf(230, func(i int) object { return object{"id": fmt.Sprint("cus_", i), "created": at(i), "metadata": object{}} }),
		charges: newShelf(600, func(i int) object {
			return object{"id": fmt.Sprint("ch_", i), "created": at(i), "amount": 100 * i, "refunded": false}
		}),
		events: newShelf(450, func(i int) object {
			return object{"id": fmt.Sprint("evt_", i), "created": at(i), "data": object{"object": object{"id": fmt.Sprint("ch_", i)}}}
		}),
	}
}

func (s *stripeAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	list := map[string]*shelf{"/v1/customers": s.customers, "/v1/charges": s.charges, "/v1/events": s.events}[r.URL.Path]
	unknown, size := r.URL.Query(), queryNumber(r, "limit", 10)
	for _, name := range []string{"limit", "starting_after", "created[gte]", "created[lt]"} {
		unknown.Del(name)
	}
	if r.Header.Get("Authorization") != "Bearer "+exampleToken || list == nil || len(unknown) > 0 || size > 100 {
		answerJSON(w, http.StatusBadRequest, object{"error": object{"type": "invalid_request_error"}})
		return
	}
	records := list.where(func(record object) bool {
		created := record["created"].(int)
		return queryNumber(r, "created[gte]", created) <= created && created < queryNumber(r, "created[lt]", created+1)
	})
	page, more := cutPage(records, placeAfter(records, r.URL.Query().Get("starting_after")), size)
	answerJSON(w, http.StatusOK, object{"object": "list", "url": r.URL.Path, "has_more": more, "data": page})
}

type shopify struct {
	products *shelf
	// throttled is set once a second page has been throttled. denied refuses every query.
	throttled, denied atomic.Bool
}

func newShopify() *shopify {
	return &shopify{products: newShelf(620, func(i int) object {
		return object{"id": fmt.Sprint("gid://shopify/Product/", i+1), "status": "ACTIVE", "tags": []string{"new"}, "updatedAt": "2025-03-01T10:00:00Z"}
	})}
}

var productsQuery = regexp.MustCompile(`products\(first: (\d+), after: \$after\)`)

func (s *shopify) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Query     string
		Variables struct{ After string }
	}
	err := json.NewDecoder(r.Body).Decode(&request)
	var size int
	if match := productsQuery.FindStringSubmatch(request.Query); match != nil {
		size, _ = strconv.Atoi(match[1])
	}
	refuse := func(code string) {
		answerJSON(w, http.StatusOK, object{"errors": []object{{"message": code, "extensions": object{"code": code}}}})
	}
	switch {
	case r.Header.Get("X-Shopify-Access-Token") != exampleToken || path.Base(r.URL.Path) != "graphql.json" || err != nil || size < 1 || size > 250:
		answerJSON(w, http.StatusBadRequest, object{"errors": "Bad Request"})
	case s.denied.Load():
		refuse("ACCESS_DENIED")
	case request.Variables.After != "" && !s.throttled.Swap(true):
		refuse("THROTTLED")
	default:
		records := s.products.all()
		page, more := cutPage(records, placeAfter(records, request.Variables.After), size)
		// The last page has a cursor too.
		info := object{"endCursor": page[len(page)-1]["id"], "hasNextPage": more}
		answerJSON(w, http.StatusOK, object{"data": object{"products": object{"nodes": page, "pageInfo": info}}})
	}
}
