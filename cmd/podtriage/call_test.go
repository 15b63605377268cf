package main

import (
	"testing"

	"podtriage/cmd/internal/cli"
)

func TestEveryCommandHasARunner(t *testing.T) {
	for _, cmd := range cli.Commands() {
		if runnerFor(cmd) == nil {
			t.Errorf("runnerFor does not know %s", cmd.Name)
		}
	}
}
