package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/sluice/sluice/e2e/rig"
	"github.com/sluice/sluice/internal/dataset"
	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/store"
)

// export compares `sluice export` of twice the records with COPY TO of the same rows and columns. Both end in a synced file.
func (b *bench) export(ctx context.Context) (figures []figure, err error) {
	rows := 2 * b.records
	var copied, csv, xlsx samples
	err = b.at(ctx, pageSize, snapshotTask+"datasets: {orders: {}}\n", func(s *site) error {
		if _, err := s.fill(ctx, fmt.Sprint("load of ", rows), newEdition(rows, pageSize)); err != nil {
			return err
		}
		if _, err := s.conn.Exec(ctx, "vacuum analyze orders"); err != nil {
			return err
		}
		for range b.rounds {
			if err := errors.Join(copied.add(s.copyOut(ctx, rows)), csv.add(s.exportAs(ctx, "csv", rows)), xlsx.add(s.exportAs(ctx, "xlsx", rows))); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	basis := fmt.Sprint(rows, " rows")
	return []figure{
		ratio("Export as CSV / COPY TO", csv.seconds(), copied.seconds(), "s", 2, 1.3),
		{"Export as xlsx", basis, xlsx.seconds(), 60, 20, "s"},
		{"Peak memory, export as CSV", basis, csv.peakMB(), 200, 100, "MB"},
		{"Peak memory, export as xlsx", basis, xlsx.peakMB(), 200, 100, "MB"},
	}, nil
}

// copyOut leaves the rows unsorted, which an export may not.
func (s *site) copyOut(ctx context.Context, rows int) (sample, error) {
	var columns string
	err := s.conn.QueryRow(ctx, `select string_agg(quote_ident(attname), ', ' order by attnum) from pg_attribute
		where attrelid = 'orders'::regclass and attnum > 0 and attname not in ('payload', 'content_hash', 'is_delete')`).Scan(&columns)
	if err != nil {
		return sample{}, err
	}
	file, err := os.Create(filepath.Join(s.folder, "copy.csv"))
	if err != nil {
		return sample{}, err
	}
	defer file.Close()
	return s.timed(ctx, "COPY TO", func(*sample) error {
		w := bufio.NewWriterSize(file, 256<<10)
		tag, err := s.conn.PgConn().CopyTo(ctx, w, "copy (select "+columns+" from orders where is_delete = 0) to stdout (format csv, header)")
		if err == nil && tag.RowsAffected() != int64(rows) {
			err = fmt.Errorf("copied %d rows of %d", tag.RowsAffected(), rows)
		}
		return errors.Join(err, w.Flush(), file.Sync())
	})
}

func (s *site) exportAs(ctx context.Context, format string, rows int) (sample, error) {
	command, err := s.command("sluice", "export", pipelineFile, "orders", "-o", "orders."+format)
	if err != nil {
		return sample{}, err
	}
	return s.timed(ctx, "export as "+format, func(taken *sample) error {
		process, err := rig.Launch(command)
		if err != nil {
			return err
		}
		taken.peak, taken.cpu = process.PeakMemory(), process.CPU()
		result, err := process.Wait(longest)
		if err == nil && !strings.Contains(strings.ReplaceAll(result.Stderr, ",", ""), fmt.Sprintf("Wrote %d rows", rows)) {
			err = fmt.Errorf("want %d rows, got: %s", rows, result.Stderr)
		}
		return err
	})
}

const (
	pagedDataset = `  orders: {path: /orders}
datasets:
  orders: {filters: {site_id: equal, status: one_of, pay_time: range}, required: site_id, sort: [-pay_time, amount]}
`
	// pagedRows gives two sites half of the rows each. One row in a hundred is deleted, and one is disputed.
	pagedRows = `truncate orders; insert into orders (id, site_id, order_no, pay_time, status, amount, is_delete)
		select n, n % 2, md5(n::text), '2025-01-01'::timestamptz + n / 3 * interval '5 s',
			case when n % 101 = 0 then 'disputed' when n % 11 = 0 then 'refunded' else 'paid' end, abs(hashint4(n)) % 90000 / 100.0, (n % 103 = 0)::int
		from generate_series(1, ROWS) n`
)

// pages walks through filtered rows of a table of ten times the records, and
// reports the slowest depth. A page is timed from its parameters to its JSON.
func (b *bench) pages(ctx context.Context) (figures []figure, err error) {
	rows := 10 * b.records
	err = b.at(ctx, pageSize, pagedDataset, func(s *site) error {
		if err := s.fillPaged(ctx, rows); err != nil {
			return err
		}
		p, err := pipeline.LoadDatasets(filepath.Join(s.folder, pipelineFile))
		if err != nil {
			return err
		}
		db, err := store.Open(ctx, s.url, 1)
		if err != nil {
			return err
		}
		defer db.Close()
		catalog, err := dataset.Open(ctx, db)
		if err != nil {
			return err
		}
		defer catalog.Close()
		catalog.Declare([]*pipeline.Pipeline{p})
		for _, filter := range []string{"", "&sort=amount", "&status=disputed&status=refunded", "&status=paid&pay_time.min=2025-01-01T01:00"} {
			slowest, depth, err := b.walk(ctx, catalog, "site_id=1"+filter)
			if err != nil {
				return err
			}
			log.Printf("pages of site_id=1%s: at most %.1f ms, to a depth of %d rows", filter, slowest, depth)
			figures = append(figures, figure{"Slowest page, site_id=1" + filter, fmt.Sprintf("%d of %d rows", depth, rows), slowest, 50, 10, "ms"})
		}
		return nil
	})
	return figures, err
}

// fillPaged has Sluice make the table and the indexes, and SQL make the rows.
func (s *site) fillPaged(ctx context.Context, rows int) error {
	if _, err := s.fill(ctx, "make the table", newEdition(pageSize, pageSize)); err != nil {
		return err
	}
	_, err := s.timed(ctx, fmt.Sprint("insert ", rows), func(*sample) error {
		_, err := s.conn.Exec(ctx, strings.Replace(pagedRows, "ROWS", fmt.Sprint(rows), 1)+"; analyze orders")
		return err
	})
	return err
}

// walk strides to the last row, and times a page at every tenth stride and at the end. It returns the greatest median, in milliseconds.
func (b *bench) walk(ctx context.Context, catalog *dataset.Catalog, query string) (slowest float64, depth int, err error) {
	for stride, cursor := 0, ""; stride == 0 || cursor != ""; stride++ {
		long, err := fetchPage(ctx, catalog, query+"&limit=1000&after="+cursor)
		if err != nil {
			return 0, 0, err
		}
		if stride%10 == 0 || long.Next == "" {
			var taken samples
			for range b.rounds {
				began := time.Now()
				page, err := fetchPage(ctx, catalog, query+"&after="+cursor)
				if err == nil {
					_, err = json.Marshal(page)
				}
				if err = taken.add(sample{wall: time.Since(began)}, err); err != nil {
					return 0, 0, err
				}
			}
			slowest = max(slowest, 1000*taken.seconds())
		}
		depth, cursor = depth+len(long.Rows), long.Next
	}
	if depth == 0 {
		err = fmt.Errorf("%s matches no rows", query)
	}
	return slowest, depth, err
}

func fetchPage(ctx context.Context, catalog *dataset.Catalog, query string) (*dataset.Page, error) {
	params, err := url.ParseQuery(query)
	if err != nil {
		return nil, err
	}
	d, err := catalog.Describe(ctx, "shop", "orders")
	if err != nil {
		return nil, err
	}
	q, err := d.Query(params)
	if err != nil {
		return nil, err
	}
	return q.Page(ctx)
}
