package main

import (
	"context"
	"errors"

	"podtriage/checks"
	"podtriage/probes"
)

// wantsScreen resolves --output auto and tui.
func (*call) wantsScreen() (bool, error) { return false, nil }

// watchOnScreen returns when the user quits or ctx ends.
func watchOnScreen(context.Context, *call, *probes.Collector) error {
	return errors.ErrUnsupported
}

func showOnScreen(context.Context, *call, checks.Report) error { return errors.ErrUnsupported }
