// Package billiards holds the example pipeline, so that the binary can write it out.
package billiards

import _ "embed"

// Pipeline is the text of billiards.yaml. It reads BILLIARDS_URL,
// BILLIARDS_TOKEN, STORE_ID and BILLIARDS_START from the environment.
//
//go:embed billiards.yaml
var Pipeline string
