package fleet

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"
)

const (
	pageSize = 200
	// mostInASecond leaves the limit of ten some room for the network's jitter.
	mostInASecond = 12
)

// ServeHTTP answers GET /sales?page=N, newest first. There is no other way to ask.
func (f *Fleet) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.requests = append(slices.DeleteFunc(f.requests, func(at time.Time) bool { return time.Since(at) > time.Second }), time.Now())
	sales := f.shown()
	switch page, err := strconv.ParseInt(r.FormValue("page"), 10, 20); {
	case r.URL.Path != "/sales":
		http.NotFound(w, r)
	case r.Header.Get("Authorization") != "Bearer "+Token:
		http.Error(w, "wrong token", http.StatusUnauthorized)
	case len(f.requests) > mostInASecond:
		w.Header().Set("Retry-After", "1")
		http.Error(w, "at most 10 requests a second", http.StatusTooManyRequests)
	case err != nil || page < 1:
		http.Error(w, "page is a number from 1", http.StatusBadRequest)
	default:
		first := min(len(sales), int(page-1)*pageSize)
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(struct { // it fails only if the client has gone
			Total int    `json:"total"`
			Data  []sale `json:"data"`
		}{len(sales), sales[first:min(len(sales), first+pageSize)]})
	}
}

// WriteFiles gives a folder logs/, with a file for each machine, and refills/, with one for each day.
func (f *Fleet) WriteFiles(dir string) (err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	write := func(name string, content []byte, at time.Time) {
		path := filepath.Join(dir, name)
		if old, _ := os.ReadFile(path); !bytes.Equal(old, content) {
			err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, content, 0o666), os.Chtimes(path, at, at))
		}
	}
	for id, events := range f.events {
		var log []byte
		for _, e := range events {
			if !e.at.After(f.now) {
				log = fmt.Appendln(log, e.text)
			}
		}
		write("logs/"+id+".log", log, f.now)
	}
	for round := f.start.Add(6 * time.Hour); round.Add(time.Hour).Before(f.now); round = round.AddDate(0, 0, 1) {
		write("refills/"+round.Format(time.DateOnly)+".csv", f.refills(round), round)
	}
	return err
}

func (f *Fleet) refills(round time.Time) []byte {
	rows := [][]string{{"Ticket No", "Device ID", "Location", "Slot", "Product Code", "Product Name", "Quantity", "Refilled At"}}
	for i, m := range f.machines {
		for j, p := range products {
			rows = append(rows, []string{
				fmt.Sprintf("R%s-%02d", round.Format("060102"), len(rows)), m.id, m.location, p.slot, p.code, p.name,
				strconv.Itoa(24 - 3*j - (i+round.Day())%5), round.Add(time.Duration(i) * 9 * time.Minute).Format(time.DateTime),
			})
		}
	}
	var text bytes.Buffer
	_ = csv.NewWriter(&text).WriteAll(rows) // a buffer takes all
	return text.Bytes()
}

// Variables are those that the example needs, given where the fleet is served and where its files are.
func (f *Fleet) Variables(url, dir string) []string {
	return []string{"VENDING_URL=" + url, "VENDING_TOKEN=" + Token, "VENDING_START=" + f.Start(), "VENDING_FILES=" + dir}
}
