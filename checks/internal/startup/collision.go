package startup

import (
	"fmt"
	"slices"
	"strings"

	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/internal/servicelinks"
	"podtriage/probes/record"
)

func evaluateCollisions(s *record.Snapshot) []report.Result {
	if s.Env == nil {
		return nil
	}
	var clashes []record.Clash
	seenIn := map[string][]string{}
	for _, env := range s.Env.Sources {
		for _, clash := range env.Clashes {
			if i := slices.IndexFunc(clashes, func(c record.Clash) bool { return c.Variable == clash.Variable }); i < 0 {
				clashes = append(clashes, clash)
			} else if !clash.Overridden {
				clashes[i] = clash // the app's own value tells more than ours
			}
			whose := whoseEnvironment(s, env.Origin)
			seenIn[clash.Variable] = append(seenIn[clash.Variable], strings.ToLower(whose[:1])+whose[1:])
		}
	}
	var results []report.Result
	for _, clash := range clashes {
		results = append(results, judgeCollision(clash, seenIn[clash.Variable]))
	}
	return results
}

func judgeCollision(clash record.Clash, seenIn []string) report.Result {
	service := servicelinks.ServiceName(strings.TrimSuffix(clash.Variable, "_PORT"))
	if clash.Overridden {
		return report.Result{
			Subject: clash.Variable, Status: report.OK,
			Summary: fmt.Sprintf("The Service %s would set %s to a URL, but the app sets it itself", service, clash.Variable),
		}
	}
	status := report.Warning
	harm := servicelinks.Breaks(clash.Variable)
	if harm == "" {
		status = report.Info // most apps have a Service of their name
		harm = "The app has the same name, and if it reads its port from this variable it gets a URL"
	}
	return report.Result{
		Subject: clash.Variable, Status: status, Confidence: report.Possible,
		Summary:  fmt.Sprintf("The Service %s sets %s=%s, a URL and not a number", service, clash.Variable, clash.Value),
		Evidence: []string{harm + ".", "Seen in " + human.List(seenIn) + "."},
		Fix: "Set " + clash.Variable + " in the container's env, which overrides the link, or rename the Service. " +
			"To be rid of all links, set enableServiceLinks: false in the pod's spec.",
	}
}
