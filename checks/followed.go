package checks

import (
	"slices"

	"podtriage/checks/internal/shared/id"
	"podtriage/checks/report"
)

// AddWaitForPeer makes a finding of a pod's wait for a peer, when a fault was found behind that peer
// and the pod's own figures raised no alarm. It returns the index of the new diagnosis, which has no words yet.
func AddWaitForPeer(rep *report.Report, peer string, status report.Status) int {
	ref := report.ResultRef{ID: id.AppDependency, Subject: peer}
	rep.Results = slices.DeleteFunc(rep.Results, func(r report.Result) bool {
		return r.ID == ref.ID && (r.Subject == peer || r.Status == report.OK && r.Subject == "app")
	})
	rep.Results = append(rep.Results, report.Result{
		ID: ref.ID, Subject: peer, Status: status, Cause: report.CauseSlowDependency,
		Summary: "Much of a request's time goes to " + peer + ", behind which a fault was found",
	})
	rep.Diagnoses = append(rep.Diagnoses, report.Diagnosis{
		Cause: report.CauseSlowDependency, Subject: peer, Status: status, Results: []report.ResultRef{ref},
	})
	return len(rep.Diagnoses) - 1
}
