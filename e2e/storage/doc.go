// Package storage tests the files that Sluice writes against a real S3 server and another Parquet reader.
package storage
