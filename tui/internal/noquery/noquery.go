// Package noquery keeps bubbletea's init from asking the terminal for its colours, which waits 5 s
// before main, in every output mode, on a terminal that nobody is attached to yet.
//
// The question is skipped when TERM is dumb. This package imports only os, so Go initialises it
// before bubbletea, whose other imports take longer to become ready.
package noquery

import "os"

var term, hadTerm = os.LookupEnv("TERM")

func init() { _ = os.Setenv("TERM", "dumb") } // fails only for a malformed name

// Restore puts TERM back. Call it from the init of a package that imports bubbletea.
func Restore() {
	if hadTerm {
		_ = os.Setenv("TERM", term)
	} else {
		_ = os.Unsetenv("TERM")
	}
}
