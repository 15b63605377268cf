package reportfile

import (
	"cmp"
	"slices"

	"podtriage/checks"
	"podtriage/checks/report"
	"podtriage/cmd/internal/fleet"
)

// migrate adds what the first reports lack: a cause for each finding, and diagnoses. It changes
// nothing that was saved, and reports whether it added anything.
func migrate(rep *report.Report) bool {
	isFinding := func(r report.Result) bool { return r.Status.AtLeast(report.Warning) }
	if len(rep.Diagnoses) > 0 || !slices.ContainsFunc(rep.Results, isFinding) {
		return false
	}
	today := checks.Evaluate(rep.Measurements).Results
	for i := range rep.Results {
		saved := &rep.Results[i]
		if saved.Cause != "" || !isFinding(*saved) {
			continue
		}
		at := slices.IndexFunc(today, func(r report.Result) bool { return r.ID == saved.ID && r.Subject == saved.Subject })
		if at >= 0 {
			saved.Cause, saved.Confidence = today[at].Cause, today[at].Confidence
		}
		check, _ := checks.Lookup(saved.ID)
		saved.Cause = cmp.Or(saved.Cause, check.Cause, report.CauseOther)
	}
	rep.Diagnoses = checks.Diagnose(*rep)
	return true
}

// migrateFleet migrates each member's report, and groups the diagnoses that they gain.
func migrateFleet(d *fleet.Document) {
	gained := false
	for _, member := range d.Members {
		if member.Report != nil && migrate(member.Report) {
			gained = true
		}
	}
	if gained {
		d.Diagnoses = fleet.GroupDiagnoses(d.Members, d.Findings)
	}
}
