package cell

import (
	"bytes"
	"encoding/binary"
	"flag"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"github.com/sluice/sluice/proto/sluicev1"
)

// Cells may lie anywhere in the text: inside another, as a member does in its object, or before it.
func TestCellsComeBackAsTheyWereAdded(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	text := make([]byte, 70_000)
	for i := range text {
		text[i] = byte(i % 251)
	}
	rapid.Check(t, func(t *rapid.T) {
		row := &sluicev1.Row{Text: text}
		var cells Cells
		var fields []int
		var values []Value
		for range rapid.IntRange(0, 20).Draw(t, "cells") {
			if rapid.Bool().Draw(t, "taken up again") {
				cells = Of(row)
			}
			field, kind := rapid.IntRange(0, 5000).Draw(t, "field"), Kind(rapid.IntRange(int(Bool), int(Object)).Draw(t, "kind"))
			start := rapid.IntRange(0, len(text)).Draw(t, "start")
			size := rapid.IntRange(0, len(text)-start).Draw(t, "size")
			cells.Add(field, kind, start, size)
			row.Cells, fields, values = cells.Encoded, append(fields, field), append(values, Value{kind, text[start : start+size]})
		}
		if !Sound(row, 5001) {
			t.Fatal("the row is taken for unsound")
		}
		n := 0
		for field, value := range All(row) {
			if field != fields[n] || value.Kind != values[n].Kind || !bytes.Equal(value.Text, values[n].Text) {
				t.Fatalf("cell %d came back as another", n)
			}
			n++
		}
		if n != len(fields) {
			t.Fatalf("%d of %d cells came back", n, len(fields))
		}
	})
}

func TestASoundRowCanBeRead(t *testing.T) {
	const fields = 4
	random, sound := rand.New(rand.NewPCG(1, 1)), 0
	for range 200_000 {
		row := &sluicev1.Row{Text: make([]byte, 20), PayloadSize: random.Uint32N(22)}
		for range random.IntN(7) {
			bits := []int{2, 3, 4, 6, 64}[random.IntN(5)]
			row.Cells = binary.AppendUvarint(row.Cells, random.Uint64()>>(64-bits))
		}
		row.Cells = row.GetCells()[:max(len(row.GetCells())-random.IntN(2), 0)]
		if !Sound(row, fields) {
			continue
		}
		Payload(row)
		for field := range All(row) {
			if sound++; field < 0 || field >= fields {
				t.Fatalf("the cells %x name field %d", row.GetCells(), field)
			}
		}
	}
	if sound < 1000 {
		t.Fatalf("only %d cells were read", sound)
	}
}
