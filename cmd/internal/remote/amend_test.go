package remote

import (
	"strings"
	"testing"

	"podtriage/checks"
	"podtriage/checks/report"
	"podtriage/cmd/internal/kubectl"
	"podtriage/probes/record"
)

func TestDiagnosesAreAimedAtThePluginsCluster(t *testing.T) {
	measured := func() report.Report {
		return checks.Evaluate(record.Snapshot{
			Place:      record.Place{InPod: true, Pod: "web", Namespace: "shop"},
			Containers: []record.ContainerState{{Name: "app", App: true, Waiting: "CrashLoopBackOff"}},
		})
	}
	rep := measured()
	AimCommands(&rep, kubectl.Client{Context: "prod"})
	if len(rep.Diagnoses) != 1 || !strings.Contains(rep.Diagnoses[0].Fix, " --context=prod ") {
		t.Errorf("from this release: %+v", rep.Diagnoses)
	}

	rep = measured()
	rep.Diagnoses[0].Cause = "of-a-later-release"
	AimCommands(&rep, kubectl.Client{Context: "prod"})
	if got := rep.Diagnoses[0]; got.Cause != "of-a-later-release" || !strings.Contains(strings.Join(got.Evidence, " "), "--context=prod") {
		t.Errorf("from a later release: %+v", got)
	}
}
