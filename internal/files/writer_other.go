//go:build !linux

package files

import "os"

// hasWriter reports false, since only Linux can tell.
func hasWriter(*os.File) bool { return false }
