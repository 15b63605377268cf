package follow

import (
	"cmp"
	"fmt"
	"slices"

	"podtriage/checks/report"
	"podtriage/internal/human"
)

const (
	// A replica stands apart when its requests take apartFactor times as long as the fastest one's, and apartMS more.
	apartFactor = 3
	apartMS     = 50
)

// faultOf is the diagnosis that can account for the time that a pod's callers wait, or nil.
func faultOf(rep *report.Report) *report.Diagnosis {
	if rep.Measurements.LeftAlone() {
		return nil
	}
	var vague *report.Diagnosis
	for i := range rep.Diagnoses {
		d := &rep.Diagnoses[i]
		// Where requests were timed, a warning that holds none of their time, such as a disk that fills, is beside the point.
		if latency(rep) > 0 && d.Share == 0 && d.Status != report.Critical && d.Cause != report.CauseLock && !BlamesPeer(*d) {
			continue
		}
		if !isSymptom(*d) {
			return d
		}
		vague = cmp.Or(vague, d)
	}
	return vague
}

// isSymptom is true of a diagnosis that says that requests suffer, and not why.
func isSymptom(d report.Diagnosis) bool {
	return d.Cause == report.CauseUnexplained || d.Cause == report.CauseWorkersBusy || d.Cause == report.CauseErrors
}

// latency is in milliseconds, and 0 if no request came.
func latency(rep *report.Report) float64 {
	if budget := budgetOf(rep); budget != nil {
		return budget.RequestMS
	}
	return 0
}

// slowReplicas compares the pods behind one peer. It gives those that have a fault or stand apart, worst first.
func slowReplicas(replicas []*report.Report) []*report.Report {
	var fastest float64
	for _, rep := range replicas {
		if ms := latency(rep); ms > 0 {
			fastest = min(cmp.Or(fastest, ms), ms)
		}
	}
	slow := slices.DeleteFunc(slices.Clone(replicas), func(rep *report.Report) bool {
		return faultOf(rep) == nil && latency(rep) < max(apartFactor*fastest, fastest+apartMS)
	})
	slices.SortStableFunc(slow, worstFirst)
	return slow
}

func worstFirst(a, b *report.Report) int {
	status := func(rep *report.Report) report.Status {
		return cmp.Or(faultOf(rep), &report.Diagnosis{Status: report.OK}).Status
	}
	return cmp.Or(status(a).Compare(status(b)), cmp.Compare(latency(b), latency(a)))
}

// wellReplicas are those of a tier that served requests, and were not slow.
func (t *tier) wellReplicas() []*report.Report {
	return slices.DeleteFunc(slices.Clone(t.replicas), func(rep *report.Report) bool {
		return slices.Contains(t.slow, rep) || latency(rep) == 0
	})
}

// comparison is empty unless some replicas are slow and others are not.
func (t *tier) comparison() string {
	well := t.wellReplicas()
	if len(t.slow) == 0 || len(well) == 0 {
		return ""
	}
	slowestWell := slices.MaxFunc(well, func(a, b *report.Report) int { return cmp.Compare(latency(a), latency(b)) })
	others := "the other pod of " + t.hop.Name + " takes "
	if len(well) > 1 {
		others = fmt.Sprintf("the %d other pods of %s take at most ", len(well), t.hop.Name)
	}
	if latency(t.slow[0]) == 0 {
		return "Pod " + t.slow[0].Pod + " answered no request; " + others + human.Millis(latency(slowestWell)) + "."
	}
	return fmt.Sprintf("Requests take %s in pod %s; %s%s.", human.Millis(latency(t.slow[0])),
		t.slow[0].Pod, others, human.Millis(latency(slowestWell)))
}
