package kubelet

import (
	"slices"

	"podtriage/checks/internal/advice"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

func evaluateUnexamined(s *record.Snapshot) (results []report.Result) {
	if !watchesApp(s) || s.LeftAlone() {
		return nil
	}
	for _, c := range s.Containers {
		result := report.Result{
			Subject: c.Name, Status: report.Unknown,
			Summary: "Container " + c.Name + " was not examined: its CPU, memory, disks and threads are not known",
			Fix:     advice.Step(s, "Examine it", advice.Here.Run().In(advice.Container{Name: c.Name})),
		}
		at := slices.IndexFunc(s.OtherContainers, func(other record.OtherContainer) bool { return other.Name == c.Name })
		switch {
		case at >= 0 && s.OtherContainers[at].Error != "":
			result.Evidence = []string{"The attempt failed: " + s.OtherContainers[at].Error + "."}
		case at >= 0 || c.App || !c.Running:
			continue
		}
		results = append(results, result)
	}
	return results
}
