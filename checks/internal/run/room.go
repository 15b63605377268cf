package run

import (
	"cmp"
	"fmt"
	"slices"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/shared/catalog"
	"podtriage/checks/internal/shared/id"
	"podtriage/checks/report"
	"podtriage/internal/display"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

// nearlyFull tells a pod that has filled its limit from one whose limit is just too small for a debug container.
const nearlyFull = 0.75

func roomRow() catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.RunMemory, Title: "Too little memory to enter the pod", Subject: "the fullest container",
			Cause: report.CauseMemoryLimit, Panel: display.Overview,
			Doc: "A debug container lives inside the pod's memory limit, and its start can get an app that is near that limit killed. " +
				"The plugin learns the pod's free memory first, and adds no container if there is too little. " +
				"Page cache that can be dropped counts as free.",
			Verdicts: fmt.Sprintf("A warning when memory that cannot be reclaimed is at %s of the pod's limit or more, "+
				"and otherwise unknown. "+
				"A pod that was entered has no such result.", human.Percent(nearlyFull)),
			Figures: []report.FigureDoc{
				{Name: "used_bytes", Kind: report.Level, Meaning: "memory that cannot be reclaimed"},
				{Name: "free_bytes", Kind: report.Level, Meaning: "memory that is certain to be free or reclaimable"},
				{Name: "limit_bytes", Kind: report.Level, Noise: report.NearlyExact, Meaning: "the pod's limit"},
			},
		},
		Evaluate: evaluateRoom,
	}
}

func evaluateRoom(s *record.Snapshot) []report.Result {
	if !s.LeftAlone() {
		return nil
	}
	room := s.Headroom
	limit := human.Bytes(room.LimitBytes)
	result := report.Result{
		Subject: fullest(s).Name, Status: report.Unknown, Fix: waysIn(s), Evidence: roomEvidence(room),
		Figures: report.Figures{"limit_bytes": float64(room.LimitBytes)},
	}
	if room.Source != "" {
		result.Figures["used_bytes"] = float64(room.UsedBytes)
		result.Figures["free_bytes"] = float64(room.FreeBytes())
	}
	usedBytes := room.UsedBytes
	if room.UncertainBytes <= room.UsedBytes/4 { // so little beside the app's own is mostly the kernel's memory for it
		usedBytes += room.UncertainBytes
	}
	used := float64(usedBytes) / float64(room.LimitBytes)
	switch {
	case used >= nearlyFull:
		result.Status = report.Warning
		result.Summary = fmt.Sprintf("The pod uses %s of its %s memory limit (%s), which leaves too little to examine it safely",
			human.Bytes(usedBytes), limit, human.Percent(used))
		result.Fix = "Raise resources.limits.memory, or cap the app's heap below it. " + waysIn(s)
	case room.Source == "" && room.OOMKilled != "":
		result.Summary = "The pod was not entered: container " + room.OOMKilled +
			" has run out of memory before, and its use now is not known"
	case room.LimitBytes-room.UsedBytes < room.NeededBytes || room.Source == "":
		result.Summary = "The pod was not entered: its memory limit of " + limit + " has no room for a debug container"
	default:
		result.Summary = fmt.Sprintf("The pod was not entered: as little as %s of its %s memory limit may be free",
			human.Bytes(room.FreeBytes()), limit)
	}
	return []report.Result{result}
}

func roomEvidence(room *record.Headroom) []string {
	needs := "A debug container needs " + human.Bytes(room.NeededBytes) +
		" of the pod's memory, and with less its start can get the app killed."
	if room.Source == "" {
		return []string{needs, "Neither the kubelet's statistics (get on nodes/proxy) nor a metrics server could be read."}
	}
	source := map[record.HeadroomSource]string{
		record.FromKubelet: "the kubelet", record.FromMetricsAPI: "the metrics server", record.FromCgroup: "the cgroup's files",
	}[room.Source]
	free := fmt.Sprintf("By %s, %s is free or can be reclaimed.", source, human.Bytes(room.FreeBytes()))
	if room.UncertainBytes >= 1<<20 {
		free += " So may some of another " + human.Bytes(room.UncertainBytes) + "."
	}
	evidence := []string{free, needs}
	for _, c := range room.Containers {
		line := "Container " + c.Name + " uses " + human.Bytes(c.WorkingSetBytes)
		if c.LimitBytes > 0 {
			line += " of " + human.Bytes(c.LimitBytes)
		}
		if c.Millicores > 0 {
			line += fmt.Sprintf(", and %dm of CPU", c.Millicores)
		}
		if c.Millicores > 0 && c.LimitMillicores > 0 {
			line += fmt.Sprintf(" under a limit of %dm", c.LimitMillicores)
		}
		evidence = append(evidence, line+".")
	}
	return evidence
}

// fullest is the container that uses most, or else the app's.
func fullest(s *record.Snapshot) record.ContainerUse {
	if len(s.Headroom.Containers) > 0 {
		return slices.MaxFunc(s.Headroom.Containers, func(a, b record.ContainerUse) int {
			return cmp.Compare(a.WorkingSetBytes, b.WorkingSetBytes)
		})
	}
	return record.ContainerUse{Name: cmp.Or(advice.StateOf(s, ""), &record.ContainerState{Name: "app"}).Name}
}

// waysIn tells how to examine a pod that was left alone.
func waysIn(s *record.Snapshot) string {
	const mebibyte = 1 << 20
	ways := "To see the rest, examine a replica that has more room."
	if c := fullest(s); c.LimitBytes > 0 {
		raised := fmt.Sprintf("%dMi", (c.LimitBytes+2*s.Headroom.NeededBytes)/mebibyte)
		memory := advice.Object("resources", advice.Object("limits", advice.String("memory", raised)))
		patch := advice.Entry(advice.Object("spec", advice.List("containers", advice.Entry(advice.String("name", c.Name), memory))))
		ways = "To see the rest, raise this pod's limit in place and run this again. That takes Kubernetes 1.33, " +
			"and in a Guaranteed pod the same request:" +
			advice.Line(s, advice.Resize(patch))
	}
	force := advice.WithPlugin.Run("pod/"+s.Place.Pod, "--force")
	return ways + "\nOr enter it as it is, which may get the app killed:" + advice.Line(s, force)
}
