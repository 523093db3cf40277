package main

import "testing"

func TestSchemaIsThatOfTheManual(t *testing.T) {
	n := &newcomer{T: t}
	if n.types(0, "schema") != n.opens("../../docs/pipeline.schema.json") {
		t.Error("sluice schema differs from docs/pipeline.schema.json")
	}
}
