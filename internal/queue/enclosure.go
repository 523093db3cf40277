package queue

import (
	"fmt"

	"github.com/sluice/sluice/proto/sluicev1"
)

// Most of a batch is its records as the page has them, and compressing them is
// the dearest step of publishing. So a page's only batch leaves them out, and
// encloses the page's message, which is compressed already.

func dropQuotes(batch *sluicev1.Batch) *sluicev1.Batch {
	for _, row := range batch.GetRows() {
		if row.GetQuotes() > 0 {
			row.Text = row.GetText()[row.GetPayloadSize():]
		}
	}
	return batch
}

func restoreQuotes(batch *sluicev1.Batch, enclosure []byte, memory *loan) error {
	page := new(sluicev1.Page)
	if err := decode(enclosure, page, memory); err != nil {
		return err
	}
	for _, row := range batch.GetRows() {
		if row.GetQuotes() == 0 {
			continue
		}
		start := int(row.GetQuotes()) - 1
		end := start + int(row.GetPayloadSize())
		if end > len(page.GetBody()) {
			return fmt.Errorf("%w: a row lies outside its page", errDamaged)
		}
		rest := row.GetText()
		row.Text = page.GetBody()[start:end:end]
		row.Text = append(row.Text, rest...)
	}
	return nil
}
