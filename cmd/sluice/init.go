package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/host"
	"github.com/sluice/sluice/internal/probe"
	"github.com/sluice/sluice/internal/screen"
)

func newInit(a *app) *cobra.Command {
	var o probe.Options
	var data []string
	cmd := &cobra.Command{
		Use:   "init URL",
		Short: "Probe an endpoint and write a pipeline file for it",
		Long: `Finds an endpoint's records, paging, key and times, and writes a commented pipeline file.
It never overwrites one. Credentials are written as ${NAME}.

The request is repeated, some 60 times at most, so it must be one that changes nothing.`,
		Example: `  sluice init https://api.example.com/orders -H "Authorization: Bearer $TOKEN"
  sluice init https://api.example.com/orders/search -d '{"status": "paid"}' -o shop.yaml`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			o.URL = args[0]
			if o.Data, err = joinData(data); err != nil {
				return host.Usage(err)
			}
			return a.initFile(cmd.Context(), o)
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVarP(&o.Headers, "header", "H", nil, "send this `\"Name: value\"`; may be repeated")
	flags.StringVarP(&o.Method, "request", "X", "", "the `method`: GET, or POST, which -d implies")
	flags.StringArrayVarP(&data, "data", "d", nil, "the `body`: a JSON object, a form as in a=1&b=2, or @FILE")
	flags.StringVar(&o.CA, "cacert", "", "trust the authorities in this PEM `file`")
	flags.StringVar(&o.Cert, "cert", "", "the client's certificate, a PEM `file`")
	flags.StringVar(&o.Key, "key", "", "the client's key, a PEM `file`")
	flags.StringVarP(&o.File, "output", "o", "", "the `file` to write; by default named after the host or the path")
	return cmd
}

// joinData makes one body of the -d flags, as curl does.
func joinData(parts []string) (string, error) {
	for i, part := range parts {
		if path, ok := strings.CutPrefix(part, "@"); ok {
			content, err := os.ReadFile(path)
			if err != nil {
				return "", fmt.Errorf("read -d: %w", err)
			}
			parts[i] = strings.TrimSpace(string(content))
		}
	}
	return strings.Join(parts, "&"), nil
}

func (a *app) initFile(ctx context.Context, o probe.Options) error {
	plan, err := probe.New(o)
	if err != nil {
		return host.Usage(err)
	}
	taken := host.Usage(fmt.Errorf("%s exists already. Name another file with -o", plan.File()))
	if _, err := os.Lstat(plan.File()); err == nil {
		return taken
	}
	result, err := plan.Probe(ctx)
	if err != nil {
		return err
	}
	if err := createFile(result.File, result.Text); errors.Is(err, fs.ErrExist) {
		return taken
	} else if err != nil {
		return err
	}
	a.printProbe(result)
	return nil
}

// createFile writes a file that must not exist yet, whole or not at all.
func createFile(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return fmt.Errorf("write the pipeline file: %w", err)
	}
	_, err = file.WriteString(text)
	if err = errors.Join(err, file.Close()); err != nil {
		return fmt.Errorf("write the pipeline file: %w", errors.Join(err, os.Remove(path)))
	}
	return nil
}

func (a *app) printProbe(r probe.Result) {
	a.heading("Wrote " + r.File)
	for _, g := range r.Guesses {
		word := a.stdout.Paint(screen.Yellow, "guess  ")
		if g.Checked {
			word = a.stdout.Paint(screen.Green, "checked")
		}
		fmt.Fprintf(a.stdout, "  %s  %s\n           %s\n", word, screen.Safe(g.Key+": "+g.Value), a.stdout.Paint(screen.Dim, screen.Safe(g.Why)))
	}
	a.stdout.Sayf("")
	a.heading("Next")
	for _, v := range r.Variables {
		a.stdout.Sayf("  export %s=...   # %s", v.Name, v.Holds)
	}
	a.stdout.Sayf("  %s", a.command("preview", r.File, r.Task))
	a.stdout.Sayf("  %s", a.command("run", r.File))
}

func (a *app) heading(text string) {
	fmt.Fprintln(a.stdout, a.stdout.Paint(screen.Bold, screen.Safe(text)))
}
