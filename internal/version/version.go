// Package version tells which release this binary is.
package version

import "strings"

// release is the version of this source tree.
const release = "0.1.0"

// stamped is set by the linker in release builds.
var stamped string

// String returns the version without a leading "v".
func String() string {
	if stamped != "" {
		return strings.TrimPrefix(stamped, "v")
	}
	return release
}
