package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"

	"podtriage/checks/report"
	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

func TestDemoDiagnosesAStalledApp(t *testing.T) {
	testlab.Slow(t)
	for faults, want := range map[string][]report.Cause{
		"dependency":          {report.CauseSlowDependency},
		"round-trips":         {report.CauseRoundTrips},
		"log-pipe":            {report.CauseLogPipe},
		"dependency log-pipe": {report.CauseLogPipe, report.CauseSlowDependency},
	} {
		t.Run(faults, func(t *testing.T) {
			testlab.Parallel(t)
			cmd := testlab.Command{Args: strings.Fields("demo -o json " + faults)}
			if os.Geteuid() == 0 {
				cmd.User, cmd.Dir = &testlab.User{UID: 65534, GID: 65534}, "/"
			}
			res := testlab.Run(t, cmd)
			res.WantExit(t, 0)
			rep := verdict.Parse(t, res.Stdout)
			var got []report.Cause
			for _, diagnosis := range rep.Diagnoses {
				got = append(got, diagnosis.Cause)
			}
			slices.Sort(got)
			if !slices.Equal(got, want) {
				t.Errorf("want only %v:\n%s", want, rep)
			}
		})
	}
}
