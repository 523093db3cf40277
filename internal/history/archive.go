package history

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/object"
	"github.com/sluice/sluice/internal/parquet"
)

// waitForStorage lets a transaction stand idle while a large file is sent or read.
const waitForStorage = `set local idle_in_transaction_session_timeout = '1h'`

// fileName keeps a table's name to one step of a path.
var fileName = strings.NewReplacer("/", "_", `\`, "_", ".", "_").Replace

// archive writes a partition to a file, and reads every value back. No row changes until tx ends.
func archive(ctx context.Context, tx pgx.Tx, ident, address string) (written parquet.Summary, err error) {
	if _, err := tx.Exec(ctx, waitForStorage+"; lock table "+ident+" in share mode"); err != nil {
		return written, err
	}
	err = object.Write(ctx, address, func(w io.Writer) (err error) {
		written, err = parquet.Write(ctx, tx, w, parquet.Query{SQL: "select * from " + ident, Verbatim: true})
		return err
	})
	if err != nil {
		return written, err
	}
	return written, withFile(ctx, address, func(file *parquet.File) error {
		read, err := file.Summary()
		if err == nil && read != written {
			return errors.New("it does not read back as it was written")
		}
		return err
	})
}

func withFile(ctx context.Context, address string, use func(*parquet.File) error) error {
	stored, err := object.Open(ctx, address)
	if err != nil {
		return err
	}
	defer stored.Close()
	file, err := parquet.Open(stored, stored.Size)
	if err == nil {
		err = use(file)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", address, err)
	}
	return nil
}
