package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"
)

// kind is a source other than an API. Its task fills the table orders.
type kind struct {
	name string
	// prepare makes so many rows in a site, and returns the task that reads them.
	prepare func(ctx context.Context, s *site, rows int) (task string, err error)
}

var (
	sqlTable = kind{"SQL table", prepareTable}
	csvFile  = kind{"CSV file", prepareCSV}
	logFile  = kind{"Log", prepareLog}
)

func prepareTable(ctx context.Context, s *site, rows int) (string, error) {
	_, err := s.conn.Exec(ctx, fmt.Sprintf(`create table source (id bigint primary key, order_no varchar(20), site_id int, member_id bigint,
			status text, amount numeric(12,2), units int, paid boolean, pay_time timestamptz, note text);
		insert into source select n, 'A' || 1000000000 + n, n %% 40, n * 7919 %% 100003, 'settled', n %% 100000 / 100.0, n %% 9, true,
			timestamptz '2025-01-01' + n * interval '1 second', 'table ' || n %% 30 || ', two hours and drinks' from generate_series(1::bigint, %d) n`, rows))
	if err == nil {
		_, err = s.conn.Exec(ctx, "vacuum analyze source")
	}
	return fmt.Sprintf("  orders: {database: %q, source_table: source, chunk: {id: 50000}}\n", s.url), err
}

func secondOf(n int) string { return time.Unix(1735689600+int64(n), 0).UTC().Format(time.DateTime) }

const csvHeader = "id,order_no,site_id,member_id,status,amount,units,paid,pay_time,note\n"

func writeCSVRow(to io.Writer, n int) {
	fmt.Fprintf(to, "%d,A%d,%d,%d,settled,%d.%02d,%d,true,%s,\"table %d, two hours and drinks\"\n",
		n, 1000000000+n, n%40, n*7919%100003, n%100000/100, n%100, n%9, secondOf(n), n%30)
}

func prepareCSV(_ context.Context, s *site, rows int) (string, error) {
	return "  orders: {files: '*.csv'}\n", s.writeLines("orders.csv", csvHeader, 1, rows, writeCSVRow)
}

func prepareLog(_ context.Context, s *site, rows int) (string, error) {
	const task = `  orders: {files: 'orders.log*', pattern: '^(?P<at>\S+ \S+) \[(?P<level>\w+)\] (?P<text>.*)'}` + "\n"
	return task, s.writeLines("orders.log", "", 1, rows, func(to io.Writer, n int) {
		fmt.Fprintf(to, "%s [INFO] order A%d settled at aisle %d for member %d\n", secondOf(n), 1000000000+n, n%40, n*7919%100003)
	})
}

// writeLines makes a file that was finished an hour ago.
func (s *site) writeLines(name, head string, first, last int, line func(io.Writer, int)) error {
	file, err := os.Create(filepath.Join(s.folder, name))
	if err != nil {
		return err
	}
	to := bufio.NewWriter(file)
	fmt.Fprint(to, head)
	for n := first; n <= last; n++ {
		line(to, n)
	}
	return errors.Join(to.Flush(), file.Sync(), file.Close(), os.Chtimes(file.Name(), time.Time{}, time.Now().Add(-time.Hour)))
}

// withSource calls use with a new site that has so many rows to read.
func (b *bench) withSource(ctx context.Context, k kind, rows int, use func(*site) error) error {
	return b.at(ctx, pageSize, "", func(s *site) error {
		task, err := k.prepare(ctx, s, rows)
		if err == nil {
			err = os.WriteFile(filepath.Join(s.folder, pipelineFile), []byte("tasks:\n"+task), 0o600)
		}
		if err != nil {
			return fmt.Errorf("prepare the source: %w", err)
		}
		return use(s)
	})
}

// loadFresh times a first load of so many rows, and calls then with its site.
func (b *bench) loadFresh(ctx context.Context, k kind, rows int, into *samples, then func(*site) error) error {
	return b.withSource(ctx, k, rows, func(s *site) error {
		if err := into.add(s.run(ctx, fmt.Sprint(k.name, " of ", rows), loading(rows))); err != nil {
			return err
		}
		var loaded int
		if err := s.conn.QueryRow(ctx, "select count(*) from orders").Scan(&loaded); err != nil || loaded != rows {
			return errors.Join(err, fmt.Errorf("the table has %d rows of %d", loaded, rows))
		}
		return then(s)
	})
}

func (b *bench) table(ctx context.Context) ([]figure, error) { return b.speed(ctx, sqlTable) }
func (b *bench) csv(ctx context.Context) ([]figure, error)   { return b.speed(ctx, csvFile) }
func (b *bench) log(ctx context.Context) ([]figure, error)   { return b.speed(ctx, logFile) }

// speed measures a first load of twice as many rows as an API's, against the floor of those rows.
func (b *bench) speed(ctx context.Context, k kind) ([]figure, error) {
	var loads, floors samples
	for range b.rounds {
		err := b.loadFresh(ctx, k, 2*b.records, &loads, func(s *site) error {
			f, err := floorOf(ctx, s, 2*b.records)
			if err != nil {
				return err
			}
			return floors.add(f.take(ctx))
		})
		if err != nil {
			return nil, err
		}
	}
	return []figure{
		ratio(k.name+" / floor", loads.seconds(), floors.seconds(), "s", 3, 2),
		{k.name + ", peak memory", "NATS included", loads.peakMB(), 400, 200, "MB"},
	}, nil
}

// sourcesAtScale compares the memory of each kind's load with that of ten times the rows, once.
func (b *bench) sourcesAtScale(ctx context.Context) (figures []figure, err error) {
	for _, k := range []kind{sqlTable, csvFile, logFile} {
		var taken samples
		for _, rows := range []int{2 * b.records, 20 * b.records} {
			if err := b.loadFresh(ctx, k, rows, &taken, func(*site) error { return nil }); err != nil {
				return nil, err
			}
		}
		figures = append(figures, ratio(k.name+", peak memory at 10 times the rows", megabytes(taken[1].peak), megabytes(taken[0].peak), "MB", 1.3, 1.1))
	}
	return figures, nil
}

// unchanged times the whole of a run that finds nothing new in a thousand files.
func (b *bench) unchanged(ctx context.Context) (figures []figure, err error) {
	const files, lines = 1000, 50
	for _, format := range []struct{ extension, head string }{{"csv", csvHeader}, {"log", ""}} {
		many := kind{"1,000 " + format.extension + " files", func(_ context.Context, s *site, _ int) (task string, err error) {
			for i := 0; i < files && err == nil; i++ {
				err = s.writeLines(fmt.Sprint("part-", i, ".", format.extension), format.head, i*lines+1, (i+1)*lines, writeCSVRow)
			}
			return "  orders: {files: 'part-*." + format.extension + "'}\n", err
		}}
		var again samples
		if err := b.loadFresh(ctx, many, files*lines, new(samples), func(s *site) (err error) {
			for round := 0; round < b.rounds && err == nil; round++ {
				err = again.add(s.run(ctx, "unchanged", effect{}))
			}
			return err
		}); err != nil {
			return nil, err
		}
		figures = append(figures, figure{many.name + ", unchanged", "the whole process", again.seconds(), 1, 0.5, "s"})
	}
	return figures, nil
}
