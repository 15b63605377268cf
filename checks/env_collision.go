package checks

import (
	"fmt"
	"slices"
	"strings"

	"podtriage/internal/human"
	"podtriage/internal/servicelinks"
	"podtriage/probes/record"
)

func collisionCheck() Check {
	return Check{
		ID: "env.collision", Title: "A link sets NAME_PORT to a URL", Subject: "the variable",
		Doc: "A Service named redis sets REDIS_PORT=tcp://ADDRESS:6379. Programs that read that variable as their own " +
			"port number fail to start.",
		Verdicts: "Warning when the name is known to break a program (Redis, RedisInsight, vLLM, Confluent's images) or is the " +
			"app's own: its workload's, container's or program's. Ok when the app sets the variable itself. Other names give no result.",
		evaluate: evaluateCollisions,
	}
}

func evaluateCollisions(s *record.Snapshot) []Result {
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
	var results []Result
	for _, clash := range clashes {
		results = append(results, judgeCollision(clash, seenIn[clash.Variable]))
	}
	return results
}

func judgeCollision(clash record.Clash, seenIn []string) Result {
	service := servicelinks.ServiceName(strings.TrimSuffix(clash.Variable, "_PORT"))
	if clash.Overridden {
		return Result{
			Subject: clash.Variable, Status: OK,
			Summary: fmt.Sprintf("The Service %s would set %s to a URL, but the app sets it itself", service, clash.Variable),
		}
	}
	harm := servicelinks.Breaks(clash.Variable)
	if harm == "" {
		harm = "The app has the same name, and if it reads its port from this variable it gets a URL"
	}
	return Result{
		Subject: clash.Variable, Status: Warning,
		Summary:  fmt.Sprintf("The Service %s sets %s=%s, a URL and not a number", service, clash.Variable, clash.Value),
		Evidence: []string{harm + ".", "Seen in " + human.List(seenIn) + "."},
		Fix: "Set " + clash.Variable + " in the container's env, which overrides the link, or rename the Service. " +
			"To be rid of all links, set enableServiceLinks: false in the pod's spec.",
	}
}
