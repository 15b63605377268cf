package fleet

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"podtriage/checks/report"
)

func TestDiagnosesGroupByCauseAndSubject(t *testing.T) {
	diagnosed := func(name, ip string, cause report.Cause, subject string, status report.Status) Member {
		m := member(name, "a", report.Result{ID: "a.b", Subject: subject, Status: status})
		m.IP = ip
		m.Report.Diagnoses = []report.Diagnosis{{
			Cause: cause, Subject: subject, Status: status, Results: []report.ResultRef{{ID: "a.b", Subject: subject}},
		}}
		return m
	}
	d := Merge(Document{Kind: "pod", Members: []Member{
		diagnosed("p0", "10.0.0.1", report.CauseSlowDependency, "db:1", report.Critical),
		diagnosed("p1", "10.0.0.2", report.CauseWorkersBusy, "10.0.0.2:80", report.Warning),
		diagnosed("p2", "10.0.0.3", report.CauseWorkersBusy, "10.0.0.3:80", report.Critical),
		diagnosed("p3", "10.0.0.4", report.CauseSlowDependency, "cache:1", report.Warning),
		{Name: "p4", Error: "no report"},
	}})
	var got []string
	for _, shared := range d.Diagnoses {
		got = append(got, fmt.Sprintf("%s %s %s %v as %s", shared.Status, shared.Cause, shared.Subject, shared.Members, shared.Example))
	}
	want := []string{
		"critical workers-busy POD_IP:80 [p1 p2] as p2",
		"critical slow-dependency db:1 [p0] as p0",
		"warning slow-dependency cache:1 [p3] as p3",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if own := d.Members[1].Report.Diagnoses[0]; own.Results[0].Subject != "10.0.0.3:80" {
		t.Errorf("a pod's own report was changed: %+v", own)
	}
}
