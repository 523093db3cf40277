package database

import "fmt"

// mysqlType is a column's type, as MySQL has it.
type mysqlType struct {
	name     string
	unsigned bool
	// size is a length, a precision or the digits of a second's fraction.
	size, scale int
}

// unknownSize is that of an expression.
const unknownSize = -1

// mysqlIntegers gives the types that hold each integer, signed and unsigned.
var mysqlIntegers = map[string][2]string{
	"tinyint": {"smallint", "smallint"}, "year": {"smallint", "smallint"}, "smallint": {"smallint", "integer"},
	"mediumint": {"integer", "integer"}, "int": {"integer", "bigint"}, "bigint": {"bigint", "numeric(20,0)"},
}

// column chooses the PostgreSQL type that holds all of t's values.
func (t mysqlType) column(name string) column {
	c := column{name: name, sql: "text"}
	switch t.name {
	case "tinyint", "smallint", "mediumint", "int", "bigint", "year":
		if c.sql, c.kind = mysqlIntegers[t.name][0], kindNumber; t.unsigned {
			c.sql = mysqlIntegers[t.name][1]
		}
	case "decimal":
		if c.sql, c.kind = "numeric", kindNumber; t.size > 0 {
			c.sql = fmt.Sprintf("numeric(%d,%d)", t.size, t.scale)
		}
	case "float":
		c.sql, c.kind = "real", kindNumber
	case "double":
		c.sql, c.kind = "double precision", kindNumber
	case "char", "varchar":
		if t.size > 0 {
			c.sql = fmt.Sprintf("character varying(%d)", t.size)
		}
	case "date":
		c.sql, c.kind = "date", kindClock
	case "datetime":
		c.sql, c.kind = "timestamp without time zone", kindClock
	case "timestamp":
		c.sql, c.kind = "timestamp with time zone", kindUTC
	case "time": // from -838 to 838 hours
		c.sql = "interval"
	case "json":
		c.sql, c.kind = "jsonb", kindJSON
	case "uuid":
		c.sql = "uuid"
	case "inet4", "inet6":
		c.sql = "inet"
	case "bit":
		if c.sql, c.kind = "bytea", kindBytes; t.size > 0 {
			c.sql, c.kind, c.width = fmt.Sprintf("bit(%d)", t.size), kindBits, t.size
		}
	case "binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob", "vector",
		"geometry", "point", "linestring", "polygon", "multipoint", "multilinestring", "multipolygon", "geometrycollection", "geomcollection":
		c.sql, c.kind = "bytea", kindBytes
	}
	return c
}
