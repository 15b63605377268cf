package startup

import (
	"fmt"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/shared/environment"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

func evaluateSizeLimit(s *record.Snapshot) []report.Result {
	if s.RefusedStart != nil {
		return []report.Result{judgeRefusedStart(s, s.RefusedStart)}
	}
	return forEachEnvironment(judgeSizeLimit)(s)
}

// judgeRefusedStart explains a debug container that could not start, by the Services of its namespace.
func judgeRefusedStart(s *record.Snapshot, refused *record.RefusedStart) report.Result {
	result := report.Result{
		Subject: string(record.OriginSelf), Status: report.Critical,
		Summary:  `No new container can start in this pod: "argument list too long"`,
		Evidence: []string{fmt.Sprintf("The debug container %s died with: %s", refused.Container, refused.Message)},
	}
	switch {
	case refused.ListError != "":
		result.Evidence = append(result.Evidence,
			"Service links are the usual cause, but the Services could not be listed to prove it: "+refused.ListError+".")
		result.Confidence = report.Likely
		result.Fix = advice.Step(s, "Have someone who may list Services run", advice.WithPlugin.Run("lint", "-n", s.Place.Namespace))
	case linksExplain(refused):
		addLinksProof(&result, *refused.Links)
		result.Fix = advice.LinksOffFix(s, refused.Links.WithLinks)
	default:
		result.Evidence = append(result.Evidence, "The namespace's Service links do not explain it under the usual stack limit of 8 MiB.")
		result.Cause = report.CauseLargeEnvironment
		result.Fix = "Look for a lower stack limit in the node's container runtime, or for a webhook that adds variables."
	}
	// A node is examined from a new pod, which has no name here.
	if s.Place.Pod == "" {
		result.Summary = `No new pod with Service links can start in this namespace: "argument list too long"`
		result.Fix = advice.Step(s, "The node was not examined. Name another namespace for its pod with -n, and fix this one with",
			advice.WithPlugin.Run("lint"))
	}
	return result
}

func linksExplain(refused *record.RefusedStart) bool {
	if refused.Links == nil || refused.LinksOff {
		return false
	}
	used, limit := environment.LinksAgainstLimit(*refused.Links)
	return used+refused.OwnBytes >= limit
}

func addLinksProof(result *report.Result, links record.ManifestNamespace) {
	used, limit := environment.LinksAgainstLimit(links)
	result.Figures = report.Figures{
		"used_bytes": float64(used), "limit_bytes": float64(limit), "services_left": 0,
		"services": float64(links.Services), "link_variables": float64(links.LinkVariables),
	}
	proof := fmt.Sprintf("%s, the API Service among them, give a new container %s. They take %s bytes, and exec accepts %s.",
		human.Plural(links.Services, "Service"), human.Plural(links.LinkVariables, "variable"), human.Count(used), human.Count(limit))
	outlook := "The app started with fewer. Its next restart will fail the same way."
	if used <= limit {
		proof += " The container's own variables took the rest."
		outlook = "The app's next restart may fail the same way."
	}
	result.Evidence = append(result.Evidence, proof, outlook)
}
