package sample

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"time"
)

const (
	maxLimit   = 200
	maxRequest = 64 << 10
)

// request is the body of a POST.
type request struct {
	Site  int64  `json:"siteId"`
	Page  uint32 `json:"page"`
	Limit uint32 `json:"limit"`
	Start string `json:"startTime"`
	End   string `json:"endTime"`
	Bill  int64  `json:"orderSettleId"`
}

// ServeHTTP answers a POST to one of the 23 paths. Like many vendors' APIs, it
// reports a bad parameter in a 200, by a code that is not 0.
func (h *Hall) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	i := slices.IndexFunc(endpoints, func(e *endpoint) bool { return e.path == r.URL.Path })
	q := request{Page: 1, Limit: 20}
	switch {
	case r.Header.Get("Authorization") != "Bearer "+Token:
		refuse(w, http.StatusUnauthorized, "the bearer token is missing or wrong")
	case i < 0:
		refuse(w, http.StatusNotFound, "no such endpoint")
	case r.Method != http.MethodPost:
		refuse(w, http.StatusMethodNotAllowed, "use POST")
	case json.NewDecoder(io.LimitReader(r.Body, maxRequest)).Decode(&q) != nil:
		refuse(w, http.StatusBadRequest, "the body must be a JSON object, with numbers for ids, page and limit")
	default:
		h.mu.RLock()
		defer h.mu.RUnlock()
		body, err := endpoints[i].answer(q, h.records[endpoints[i]])
		if err != nil {
			body = object{"code": 1, "msg": err.Error()}
		}
		reply(w, http.StatusOK, body)
	}
}

func refuse(w http.ResponseWriter, status int, reason string) {
	reply(w, status, object{"code": status, "msg": reason})
}

func reply(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only when the client has gone
}

func (e *endpoint) answer(q request, records []*record) (object, error) {
	wanted, err := e.wanted(q)
	if err != nil {
		return nil, err
	}
	found := []object{}
	for _, r := range records {
		if wanted(r) {
			found = append(found, e.wrap(r))
		}
	}
	if e.filter == oneBill {
		if len(found) == 0 {
			return nil, errors.New("orderSettleId names no bill")
		}
		return object{"code": 0, "msg": "ok", "data": found[0]}, nil
	}
	limit := int(min(q.Limit, maxLimit))
	first := min(int(q.Page-1)*limit, len(found))
	var data any = found[first:min(first+limit, len(found))]
	if e.list != "" {
		data = object{e.list: data}
	}
	return object{"code": 0, "msg": "ok", "total": len(found), "data": data}, nil
}

// wanted returns the test for the records that q asks for.
func (e *endpoint) wanted(q request) (func(*record) bool, error) {
	start, badStart := time.ParseInLocation(time.DateTime, q.Start, shanghai)
	end, badEnd := time.ParseInLocation(time.DateTime, q.End, shanghai)
	switch {
	case q.Site != Site:
		return nil, errors.New("siteId names no hall")
	case q.Page == 0 || q.Limit == 0:
		return nil, errors.New("page and limit start at 1")
	case e.filter == everything:
		return func(*record) bool { return true }, nil
	case e.filter == oneBill:
		return func(r *record) bool { return r.fields["orderSettleId"] == q.Bill }, nil
	case badStart != nil || badEnd != nil:
		return nil, errors.New("startTime and endTime must be like 2025-01-31 08:00:00")
	default:
		return func(r *record) bool { return r.at.Before(end) && (e.filter == madeBeforeEnd || !r.at.Before(start)) }, nil
	}
}

func (e *endpoint) wrap(r *record) object {
	if e.wrapper == "" {
		return r.fields
	}
	return object{"siteProfile": object{"shopName": "青竹台球俱乐部"}, e.wrapper: r.fields}
}
