package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sluice/sluice/internal/screen"
)

// This file prints the results of sql. Values arrive as the server's text, and nil is NULL.

func isNumber(field pgconn.FieldDescription) bool {
	return slices.Contains([]uint32{pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.NumericOID, pgtype.Float4OID, pgtype.Float8OID},
		field.DataTypeOID)
}

func (a *app) rowsAsTable(result *pgconn.ResultReader) error {
	table := a.stdout.Table(each(result.FieldDescriptions(), func(field pgconn.FieldDescription) screen.Column {
		return screen.Column{Name: field.Name, Right: isNumber(field)}
	})...)
	rows := 0
	for ; result.NextRow(); rows++ {
		table.Row(each(result.Values(), func(value []byte) string {
			if value == nil {
				return "NULL"
			}
			return string(value)
		})...)
	}
	if _, err := result.Close(); err != nil {
		return err
	}
	err := table.Flush()
	a.stderr.Sayf("(%s)", count(rows, "row"))
	return err
}

// rowsAsCSV writes as COPY does: NULL is empty, and the empty string is quoted.
// encoding/csv cannot tell the two apart.
func (a *app) rowsAsCSV(result *pgconn.ResultReader) error {
	out := bufio.NewWriter(a.stdout)
	record := func(values [][]byte) {
		fmt.Fprintln(out, strings.Join(each(values, func(value []byte) string {
			text := string(value)
			if a.stdout.Terminal() {
				text = screen.Safe(text)
			}
			if value != nil && (text == "" || text == `\.` || strings.ContainsAny(text, ",\"\r\n")) {
				return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
			}
			return text
		}), ","))
	}
	record(each(result.FieldDescriptions(), func(field pgconn.FieldDescription) []byte { return []byte(field.Name) }))
	for result.NextRow() {
		record(result.Values())
	}
	_, err := result.Close()
	return cmp.Or(err, out.Flush())
}

// rowsAsJSON leaves the array open if the query fails half-way, so that a part cannot pass for the whole.
func (a *app) rowsAsJSON(result *pgconn.ResultReader) error {
	out := bufio.NewWriter(a.stdout)
	fields := slices.Clone(result.FieldDescriptions())
	names := each(fields, func(field pgconn.FieldDescription) string { return jsonString(field.Name) })
	members := make([]string, len(fields))
	fmt.Fprint(out, "[")
	for separator := "\n"; result.NextRow(); separator = ",\n" {
		for i, value := range result.Values() {
			members[i] = names[i] + ":" + jsonValue(fields[i], value)
		}
		fmt.Fprint(out, separator, "{", strings.Join(members, ","), "}")
	}
	if _, err := result.Close(); err != nil {
		return err
	}
	fmt.Fprint(out, "\n]\n")
	return out.Flush()
}

// jsonValue keeps numbers exact. What JSON has no type for, such as NaN, is a string.
func jsonValue(field pgconn.FieldDescription, value []byte) string {
	switch oid := field.DataTypeOID; {
	case value == nil:
		return "null"
	case oid == pgtype.BoolOID:
		return fmt.Sprint(string(value) == "t")
	case isNumber(field), oid == pgtype.JSONOID, oid == pgtype.JSONBOID:
		if text, err := screen.JSON(json.RawMessage(value), ""); err == nil {
			return text
		}
	}
	return jsonString(string(value))
}

func jsonString(text string) string {
	quoted, _ := screen.JSON(text, "") // every string has a JSON form
	return quoted
}
