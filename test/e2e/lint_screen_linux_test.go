package e2e

import (
	"path/filepath"
	"testing"

	"podtriage/test/testlab"
	"podtriage/test/testlab/terminal"
)

func TestLintOnTheScreen(t *testing.T) {
	testlab.Parallel(t)
	chart, err := filepath.Abs(lintChart)
	if err != nil {
		t.Fatal(err)
	}
	s := terminal.Open(t, tuiCommand(t, "lint", "-o", "tui", "--fail-on", "warning", chart), 120, 40)
	s.Want("REDIS_PORT", "1.8 executions a second")
	s.Press("\r", "kubectl patch deployment/web")
	s.Press("qq")
	s.WantExit(1)
}
