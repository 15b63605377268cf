package reportfile

import (
	"testing"

	"podtriage/checks/report"
)

// These were saved by the first release, before there were diagnoses.
const firstRelease = "../../../test/golden/testdata/"

func TestAReportWithoutDiagnosesGainsThem(t *testing.T) {
	for name, want := range map[string]report.Cause{
		"pod-heavy-probe": report.CauseExecProbe,
		"pod-links":       report.CauseServiceLinks,
		"demo-syn-loss":   report.CauseSYNLoss,
		"pod-healthy":     "",
	} {
		rep, err := Load(t.Context(), firstRelease+"reports/"+name+".json")
		if err != nil {
			t.Fatal(err)
		}
		var got report.Cause
		if len(rep.Diagnoses) > 0 {
			got = rep.Diagnoses[0].Cause
		}
		if got != want {
			t.Errorf("%s: the first cause is %q, want %q", name, got, want)
		}
	}
}

func TestAFindingThatNoCheckKnowsIsStillDiagnosed(t *testing.T) {
	rep, err := Parse([]byte(`{"schema": 1, "status": "warning", "results": [{"id": "a.b", "status": "warning", "summary": "It is bad"}]}`))
	if err != nil || len(rep.Diagnoses) != 1 || rep.Diagnoses[0].Cause != report.CauseOther || rep.Diagnoses[0].Summary != "It is bad" {
		t.Errorf("%+v, %v", rep.Diagnoses, err)
	}
}

func TestAFleetWithoutDiagnosesGainsThem(t *testing.T) {
	saved, err := LoadEither(t.Context(), firstRelease+"fleets/loss.json")
	if err != nil {
		t.Fatal(err)
	}
	if got := saved.Fleet.Diagnoses; len(got) == 0 || got[0].Cause != report.CauseSYNLoss || len(got[0].Members) == 0 {
		t.Errorf("%+v", got)
	}
}
