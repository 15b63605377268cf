package remote

import (
	"encoding/json"
	"os"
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

func TestAReportOfTheFirstReleaseGetsDiagnoses(t *testing.T) {
	data, err := os.ReadFile("../../../test/golden/testdata/reports/pod-heavy-probe.json")
	if err != nil {
		t.Fatal(err)
	}
	var rep report.Report
	if err := json.Unmarshal(data, &rep); err != nil || rep.Diagnoses != nil {
		t.Fatal(err, rep.Diagnoses)
	}
	AimCommands(&rep, kubectl.Client{})
	if len(rep.Diagnoses) != 1 || rep.Diagnoses[0].Cause != report.CauseExecProbe {
		t.Errorf("%+v", rep.Diagnoses)
	}
}
