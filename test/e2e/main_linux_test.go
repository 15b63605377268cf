package e2e

import (
	"os"
	"testing"

	"podtriage/test/testlab"
)

func TestMain(m *testing.M) { os.Exit(testlab.Main(m)) }

// Serial tests come before parallel ones, so no compiler runs beside those.
func TestProgramsBuild(t *testing.T) {
	testlab.Podtriage(t)
	testlab.Plugin(t)
	testlab.Build(t, "./test/testdata/sickapp")
}
