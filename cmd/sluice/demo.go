package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/sluice/sluice/examples/billiards"
	"github.com/sluice/sluice/internal/host"
	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/sample"
	"github.com/sluice/sluice/internal/screen"
	"github.com/sluice/sluice/internal/store"
)

const (
	demoFile = "billiards.yaml"
	// The hall and the address that 'sluice sample' has by default.
	demoSeed          = 1
	demoSampleAddress = "127.0.0.1:8651"
)

func newDemo(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Sync a sample API, change it, and sync it again",
		Long: `Starts a sample API on loopback, syncs it into the schema billiards_ods, changes it, and syncs again.
It writes the pipeline to ` + demoFile + `, unless there is such a file.

Run again, it empties its own tables and starts over. It refuses a database whose billiards data is not its own.`,
		Example: `  sluice demo
  sluice demo --db postgres://localhost/scratch`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return (&demo{app: a, hall: sample.New(demoSeed, time.Now())}).show(cmd.Context())
		},
	}
}

// demo is one showing of the billiards example.
type demo struct {
	*app
	hall     *sample.Hall
	pipeline *pipeline.Pipeline
	db       *store.DB
}

func (d *demo) show(ctx context.Context) error {
	address, server, err := host.Listen("127.0.0.1:0", d.hall)
	if err != nil {
		return err
	}
	defer server.Close()
	if err := d.load(address); err != nil {
		return err
	}
	if d.db, err = d.host.DB(ctx, d.connections()); err != nil {
		return err
	}
	emptied, err := d.claimTables(ctx)
	if err != nil {
		return err
	}
	saved, err := saveDemoFile()
	if err != nil {
		return err
	}

	d.heading(fmt.Sprintf("1. Sync a billiard hall's sample API: %s, a table each", count(len(d.pipeline.Tasks), "endpoint")))
	if emptied {
		d.stdout.Sayf("   The last demo's tables were emptied first.")
	}
	if err := d.round(ctx); err != nil {
		return err
	}
	d.heading("2. Change the API")
	for _, news := range d.hall.Change(time.Now()).Story {
		d.stdout.Sayf("   %s", news)
	}
	d.stdout.Sayf("")
	d.heading("3. Sync again")
	if err := d.round(ctx); err != nil {
		return err
	}
	d.suggest(saved)
	return nil
}

// variables are those that the example needs, for the sample API at an address.
func (d *demo) variables(address string) [][2]string {
	return [][2]string{
		{"BILLIARDS_URL", "http://" + address}, {"BILLIARDS_TOKEN", sample.Token},
		{"STORE_ID", strconv.FormatInt(sample.Site, 10)}, {"BILLIARDS_START", d.hall.Start().Format(time.DateOnly)},
	}
}

// load reads the example as it was shipped. The user's copy may point anywhere by now.
func (d *demo) load(address string) error {
	dir, err := os.MkdirTemp("", "sluice-demo-")
	if err != nil {
		return fmt.Errorf("make a temporary folder: %w", err)
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, demoFile)
	err = createFile(file, billiards.Pipeline)
	for _, v := range d.variables(address) {
		err = errors.Join(err, os.Setenv(v[0], v[1]))
	}
	if err == nil {
		d.pipeline, err = pipeline.Load(file)
	}
	return err
}

// saveDemoFile reports whether the folder now has the example, rather than another file of its name.
func saveDemoFile() (bool, error) {
	if err := createFile(demoFile, billiards.Pipeline); !errors.Is(err, fs.ErrExist) {
		return err == nil, err
	}
	content, err := os.ReadFile(demoFile)
	return err == nil && string(content) == billiards.Pipeline, nil
}

// round syncs once, checks the tables against the API, and says what was written.
func (d *demo) round(ctx context.Context) error {
	quiet := *d.app
	if !d.stderr.Terminal() {
		quiet.stderr = screen.New(io.Discard) // a pipe would get two lines for each task
	}
	began := time.Now()
	runs, err := quiet.sync(ctx, d.pipeline, d.pipeline.Tasks, store.Options{Restart: true}, false)
	if err != nil || verdict(runs) != nil {
		return d.conclude(runs, err, false, func(store.Report) string { return d.command("demo") })
	}
	took := time.Since(began)
	live, err := d.countLive(ctx)
	if err != nil {
		return err
	}
	var inserted, updated, deleted int64
	for _, run := range runs {
		inserted, updated, deleted = inserted+run.Counts.Inserted, updated+run.Counts.Updated, deleted+run.Counts.Deleted
	}
	figure := func(color screen.Color, n int64, what string) string {
		if n == 0 {
			color = screen.Dim
		}
		return d.stdout.Paint(color, humanize.Comma(n)+" "+what)
	}
	fmt.Fprintf(d.stdout, "   %s, %s, %s, %s, in %s\n", figure(screen.Green, inserted, "inserted"), figure(screen.Yellow, updated, "updated"),
		figure(screen.Red, deleted, "marked deleted"), figure("", live-inserted-updated, "untouched"), screen.Span(took))
	d.stdout.Sayf("   Each table has as many live rows as the API has records: %s in all.", humanize.Comma(live))
	d.stdout.Sayf("")
	return nil
}

func (d *demo) suggest(saved bool) {
	d.heading("Look at the result")
	for _, words := range [][]string{
		{"sql", "select table_name, count(*), sum(pay_amount) from billiards_ods.settlement_records group by 1 order by 3 desc limit 5"},
		{"sql", "select goods_name, ledger_amount from billiards_ods.store_goods_sales_records where is_delete = 1"},
		{"status"},
	} {
		d.stdout.Sayf("   %s", d.command(words...))
	}
	d.stdout.Sayf("")
	if saved {
		d.heading("Run the pipeline, " + demoFile + ", yourself")
		d.stdout.Sayf("   sluice sample &")
		d.stdout.Sayf("   export %s", strings.Join(each(d.variables(demoSampleAddress), func(v [2]string) string { return v[0] + "=" + v[1] }), " "))
		d.stdout.Sayf("   %s", d.command("preview", demoFile, "ODS_TABLES"))
		d.stdout.Sayf("   %s", d.command("run", demoFile))
	} else {
		d.stdout.Sayf("Your %s differs from the example, so it was neither used nor changed.", demoFile)
	}
	d.stdout.Sayf("")
	d.heading("Start on an API of your own")
	d.stdout.Sayf("   sluice init --help")
}
