//go:build !unix

package tui

import "context"

// forwardResizes has no signal to wait for here. Each frame reads the size anew.
func forwardResizes(context.Context, func()) {}
