//go:build servers

package storage

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/e2e/rig"
	"github.com/sluice/sluice/internal/object"
)

func TestAFileOnS3IsWholeOrAbsent(t *testing.T) {
	s3 := rig.StartS3(t)
	s3.Setenv(t)
	content := make([]byte, 17<<20) // two parts
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	write := func(ctx context.Context, address string, then func() error) error {
		return object.Write(ctx, address, func(w io.Writer) error {
			_, _ = w.Write(content)
			return then()
		})
	}
	succeed := func() error { return nil }

	if err := write(t.Context(), "s3://cold/a b/whole", succeed); err != nil {
		t.Fatal(err)
	}
	file, err := object.Open(t.Context(), "s3://cold/a b/whole")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	for _, from := range []int64{file.Size - 8, 0} {
		got := make([]byte, file.Size-from)
		if _, err := file.ReadAt(got, from); err != nil || !bytes.Equal(got, content[from:]) {
			t.Errorf("from byte %d it reads back differently (%v)", from, err)
		}
	}

	if err := write(t.Context(), "s3://cold/cut", func() error { return io.ErrUnexpectedEOF }); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("cut off: %v", err)
	}
	ctx, interrupt := context.WithCancel(t.Context())
	if err := write(ctx, "s3://cold/interrupted", func() error { interrupt(); return nil }); err == nil {
		t.Error("an interrupted write succeeded")
	}
	if _, err := object.Open(t.Context(), "s3://cold/cut"); err == nil || !strings.Contains(err.Error(), "does not exist") {
		t.Errorf("open a missing file: %v", err)
	}
	t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong")
	if err := write(t.Context(), "s3://cold/refused", succeed); err == nil || !strings.Contains(err.Error(), "signature") {
		t.Errorf("with a wrong secret: %v", err)
	}
	if got := s3.Keys(t); !slices.Equal(got, []string{"a b/whole"}) {
		t.Errorf("the bucket has %q", got)
	}
}
