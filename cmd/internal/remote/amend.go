package remote

import (
	"cmp"
	"slices"
	"strings"

	"podtriage/checks"
	"podtriage/checks/report"
	"podtriage/cmd/internal/kubectl"
	"podtriage/probes/record"
)

// AimCommands records that the plugin made the run, and has the checks word their advice again for
// its cluster. Pasted as podtriage wrote them, the commands would act on the current context.
//
// The verdicts stay those of the podtriage that measured, which may be of another release.
func AimCommands(rep *report.Report, client kubectl.Client) {
	plugin := cmp.Or(rep.Measurements.Plugin, &record.Plugin{
		Kubeconfig: client.Kubeconfig, Context: client.Context, Namespace: client.Namespace,
	})
	rep.Measurements.Plugin = plugin
	reworded := checks.Evaluate(rep.Measurements).Results
	var unaimed []report.ResultRef
	for i := range rep.Results {
		result := &rep.Results[i]
		at := slices.IndexFunc(reworded, func(r report.Result) bool {
			return r.ID == result.ID && r.Subject == result.Subject && r.Status == result.Status
		})
		if at < 0 {
			noteUnaimed(result, plugin)
			unaimed = append(unaimed, report.ResultRef{ID: result.ID, Subject: result.Subject})
			continue
		}
		result.Evidence = reworded[at].Evidence
		result.Suspects = reworded[at].Suspects
		result.Fix = reworded[at].Fix
		reworded = slices.Delete(reworded, at, at+1)
	}
	aimDiagnoses(rep, plugin, unaimed)
}

// aimDiagnoses takes the advice of each diagnosis from the results, now that they are worded again.
func aimDiagnoses(rep *report.Report, plugin *record.Plugin, unaimed []report.ResultRef) {
	reworded := checks.Diagnose(*rep)
	for i := range rep.Diagnoses {
		diagnosis := &rep.Diagnoses[i]
		at := slices.IndexFunc(reworded, func(d report.Diagnosis) bool {
			return d.Cause == diagnosis.Cause && slices.Equal(d.Results, diagnosis.Results)
		})
		if at < 0 || slices.Contains(unaimed, diagnosis.Results[0]) {
			diagnosis.Evidence = append(diagnosis.Evidence, unaimedNote(plugin)...)
			continue
		}
		diagnosis.Evidence = reworded[at].Evidence
		diagnosis.Fix = reworded[at].Fix
	}
}

// noteUnaimed warns of the advice in a result that this release cannot word again.
func noteUnaimed(result *report.Result, plugin *record.Plugin) {
	if result.Fix != "" || len(result.Suspects) > 0 {
		result.Evidence = append(result.Evidence, unaimedNote(plugin)...)
	}
}

func unaimedNote(plugin *record.Plugin) []string {
	flags := plugin.ClusterFlags()
	if len(flags) == 0 {
		return nil
	}
	return []string{"This result is from another release of podtriage. Add " + strings.Join(flags, " ") + " to any kubectl command in it."}
}
