// Package faults proves the guarantees on the real services, as separate
// processes, while they, the network and the servers fail.
//
// `make test` runs one round for each kind of fault. To run any number, from e2e/:
//
//	go test ./faults -run TestFaults -v -timeout 0 -rounds 200 -seed 1
//
// A seed fixes the faults and their victims, but not the timing of the processes.
package faults
