// Package sluicev1 holds the messages that pass between Sluice's services.
// Kept pages are stored in this format, so fields are only ever added.
//
// After editing a .proto file, run make generate.
package sluicev1
