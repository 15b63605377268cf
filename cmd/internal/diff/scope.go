package diff

import (
	"slices"

	"podtriage/checks/report"
	"podtriage/internal/servicelinks"
	"podtriage/probes/record"
)

// checksThatLooked holds the IDs of the checks for which AFTER's silence on a subject means that it is gone. Their
// sensor must have given verdicts, and have seen all that it saw in BEFORE, where that was enough to find the subject.
func checksThatLooked(catalog []report.Check, before, after report.Report) map[string]bool {
	sensors := map[string]record.Sensor{}
	for _, check := range catalog {
		sensors[check.ID] = check.Sensor
	}
	ran, lostSight, gaveUp := map[record.Sensor]bool{}, map[record.Sensor]bool{}, map[string]bool{}
	for _, result := range after.Results {
		sameBefore := func(earlier report.Result) bool {
			return earlier.ID == result.ID && earlier.Subject == result.Subject && earlier.Status == result.Status
		}
		switch sensor := sensors[result.ID]; {
		case side{Result: result}.examined():
			ran[sensor] = true
		case slices.ContainsFunc(before.Results, sameBefore):
		case result.Status == report.Skipped: // which says nothing of the sensor's other checks
			gaveUp[result.ID] = true
		default:
			lostSight[sensor] = true
		}
	}
	looked := map[string]bool{}
	for id, sensor := range sensors {
		looked[id] = after.Complete && ran[sensor] && !lostSight[sensor] && !gaveUp[id]
	}
	return looked
}

// differentWorkloads goes by what both reports know. A fix usually replaces the pod, so a pod's own name does not count.
func differentWorkloads(before, after report.Report) bool {
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	if a, b := before.Measurements.App, after.Measurements.App; a != nil && b != nil && differ(a.Container, b.Container) {
		return true
	}
	return differ(before.Namespace, after.Namespace) || differ(servicelinks.WorkloadName(before.Pod), servicelinks.WorkloadName(after.Pod))
}
