package main

import (
	"io"
	"testing"

	"github.com/spf13/pflag"
)

func TestACommandCarriesFlagsButNoCredential(t *testing.T) {
	for flag, want := range map[string]string{
		"--data-dir=it's here":                     ` --data-dir 'it'\''s here'`,
		"--keep=2d":                                "",
		"--nats-creds=a.creds":                     " --nats-creds a.creds",
		"--nats=nats://queue:4222":                 " --nats nats://queue:4222",
		"--nats=nats://token@queue":                " --nats URL",
		"--db=postgres://etl@db/x?sslmode=require": " --db 'postgres://etl@db/x?sslmode=require'",
		"--db=postgres://etl:pw@db/x":              " --db URL",
		"--db=postgres://etl:12/pw@db/x":           " --db URL",
		"--db=postgres://db/x?%70assword=pw":       " --db URL",
		"--db=host=db password=pw":                 " --db URL",
	} {
		a, flags := newApp(io.Discard, io.Discard), pflag.NewFlagSet("", pflag.ContinueOnError)
		a.bind(flags)
		if err := flags.Parse([]string{flag}); err != nil {
			t.Fatal(err)
		}
		if got, want := a.command("run", "店.yaml", "a*"), "sluice run 店.yaml 'a*'"+want; got != want {
			t.Errorf("%s: got %s, want %s", flag, got, want)
		}
	}
}
