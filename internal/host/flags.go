package host

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/sluice/sluice/internal/queue"
)

type settings struct {
	db        string
	queue     queue.Config
	listen    string
	logFormat string
	logLevel  string
}

// Flags adds the flags that every program has.
func (h *Host) Flags(flags *pflag.FlagSet) {
	s, q := &h.settings, &h.settings.queue
	flags.StringVar(&q.URL, "nats", "", "the `URL` of NATS")
	flags.StringVar(&q.Namespace, "namespace", "sluice", "the `prefix` of streams and subjects")
	flags.Var((*duration)(&q.Keep), "keep", "how long raw pages are kept; 30d for new streams")
	flags.Var((*size)(&q.KeepBytes), "keep-bytes", "how much of them is kept, such as 4GiB")
	flags.StringVar(&q.Credentials, "nats-creds", "", "a NATS credentials `file`")
	flags.StringVar(&q.CA, "nats-ca", "", "a PEM `file` of the authorities that sign NATS's certificate")
	flags.StringVar(&q.Cert, "nats-cert", "", "a PEM `file` with a client certificate for NATS")
	flags.StringVar(&q.Key, "nats-key", "", "a PEM `file` with that certificate's key")
	flags.IntVar(&q.Replicas, "nats-replicas", 0, "copies of each stream; 3 for new streams in a cluster")
	flags.StringVar(&s.logFormat, "log-format", "text", "the log's `format`: text or json")
	flags.StringVar(&s.logLevel, "log-level", "", "the least `level` to log: debug, info, warn or error")
	Variables(flags, "nats", "namespace", "keep", "keep-bytes", "nats-creds", "nats-ca", "nats-cert", "nats-key",
		"nats-replicas", "log-format", "log-level")
	// It has no variable, because left switched on it would hide a wrong --db.
	flags.BoolVar(&q.Adopt, "adopt-streams", false, "bind streams that served another database to this one")
}

// DBFlag adds --db.
func (h *Host) DBFlag(flags *pflag.FlagSet) {
	flags.StringVar(&h.settings.db, "db", "", "the `URL` of PostgreSQL")
	Variables(flags, "db")
}

// ListenFlag adds --listen, which Serve obeys.
func (h *Host) ListenFlag(flags *pflag.FlagSet, address string) {
	flags.StringVar(&h.settings.listen, "listen", address, "the `address` that serves /healthz, /readyz, /metrics and a fetcher's console")
	Variables(flags, "listen")
}

// WorkersFlag adds --workers. Its usage is how many of what happens at once.
func WorkersFlag(flags *pflag.FlagSet, workers *int, byDefault int, usage string) {
	*workers = byDefault
	flags.Var((*workerCount)(workers), "workers", "how many "+usage+" at once")
	Variables(flags, "workers")
}

const variableNote = "variable"

// Variables lets the environment set some flags: SLUICE_DATA_DIR for --data-dir.
func Variables(flags *pflag.FlagSet, names ...string) {
	for _, name := range names {
		flag := flags.Lookup(name)
		variable := "SLUICE_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
		flag.Annotations = map[string][]string{variableNote: {variable}}
		flag.Usage += " [" + variable + "]"
	}
}

// Configure gives the flags that the command line left alone their variables'
// values, without marking them as changed, and starts the log.
func (h *Host) Configure(flags *pflag.FlagSet, log io.Writer) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if variable := flag.Annotations[variableNote]; variable != nil && !flag.Changed {
			err = errors.Join(err, setFromVariable(flag, variable[0]))
		}
	})
	if err = cmp.Or(err, NotEmpty(flags, "db", "nats")); err == nil {
		h.Log, err = h.settings.logger(log)
	}
	return Usage(err)
}

// NotEmpty refuses those of some flags that were given as "". That is usually
// an unset shell variable, and the default would hide it.
func NotEmpty(flags *pflag.FlagSet, names ...string) error {
	for _, name := range names {
		if flags.Changed(name) && flags.Lookup(name).Value.String() == "" {
			return Usage(fmt.Errorf("--%s is empty. Give it a value, or leave it out", name))
		}
	}
	return nil
}

func setFromVariable(flag *pflag.Flag, variable string) (err error) {
	value := os.Getenv(variable)
	if flag.Name == "db" || flag.Name == "nats" {
		if value, err = Secret(variable); err != nil {
			return err
		}
	}
	if value == "" {
		return nil
	}
	if err := flag.Value.Set(value); err != nil {
		return fmt.Errorf("%s cannot be %q: %w", variable, value, err)
	}
	return nil
}

// Secret reads a variable, or the file that VARIABLE_FILE names. It is empty if neither is set.
func Secret(variable string) (string, error) {
	value, file := os.Getenv(variable), os.Getenv(variable+"_FILE")
	if file == "" {
		return value, nil
	}
	if value != "" {
		return "", fmt.Errorf("both %s and %[1]s_FILE are set. Unset one", variable)
	}
	if strings.Contains(file, "://") {
		return "", fmt.Errorf("%s_FILE holds a URL, not the name of a file. Set %[1]s instead", variable)
	}
	content, err := os.ReadFile(file)
	if err != nil {
		return "", fmt.Errorf("read %s_FILE: %w", variable, err)
	}
	if value = strings.TrimSpace(string(content)); value == "" {
		return "", fmt.Errorf("%s, which %s_FILE names, is empty. Write the value into it", file, variable)
	}
	return value, nil
}

func (s settings) logger(w io.Writer) (*slog.Logger, error) {
	level := slog.LevelInfo
	if s.logLevel != "" && level.UnmarshalText([]byte(s.logLevel)) != nil {
		return nil, fmt.Errorf("--log-level is debug, info, warn or error, not %q", s.logLevel)
	}
	options := &slog.HandlerOptions{Level: level}
	switch s.logFormat {
	case "text":
		return slog.New(slog.NewTextHandler(w, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(w, options)), nil
	}
	return nil, fmt.Errorf("--log-format is text or json, not %q", s.logFormat)
}
