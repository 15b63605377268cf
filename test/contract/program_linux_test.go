package contract

import (
	"os/exec"
	"testing"

	"podtriage/test/testlab"
	"podtriage/test/testlab/terminal"
)

func TestAProgramOfTheFirstReleaseStillRuns(t *testing.T) {
	program := exec.Command(testlab.Build(t, "./test/contract/testdata/firstrelease"))
	program.Env = []string{"TERM=xterm"}
	screen := terminal.Open(t, program, 80, 24)
	screen.Want("REDIS_PORT", "q quit")
	screen.Press("q", "finished: true true true", "warning env.collision REDIS_PORT true", "links: 7 of 7")
	screen.WantExit(0)
}
