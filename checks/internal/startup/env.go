// Package startup judges what starting a process costs: the size of the environment, its Service links,
// and the time that shells and execve take with it.
package startup

import (
	"fmt"
	"strings"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/shared/environment"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

const (
	listedServices = 3

	// ownVariablesFix is the remedy for a large environment that links did not cause.
	ownVariablesFix = "Move bulk settings out of env and envFrom, into a mounted ConfigMap or Secret."
)

// forEachEnvironment judges those that could be read. A result without a status is left out.
func forEachEnvironment(judge func(*record.Snapshot, record.Environment) report.Result) func(*record.Snapshot) []report.Result {
	return func(s *record.Snapshot) []report.Result {
		if s.Env == nil {
			return nil
		}
		var results []report.Result
		for _, env := range s.Env.Sources {
			if env.Obstacle != "" {
				continue
			}
			if result := judge(s, env); result.Status != "" {
				result.Subject = string(env.Origin)
				results = append(results, result)
			}
		}
		return results
	}
}

// whoseEnvironment names an environment at the start of a sentence.
func whoseEnvironment(s *record.Snapshot, origin record.Origin) string {
	switch {
	case origin == record.OriginApp:
		return "The app's environment"
	case origin == record.OriginFile:
		return "The saved environment"
	case showsNextRestart(s):
		return "Our environment (the app's next restart)"
	}
	return "Our own environment"
}

func showsNextRestart(s *record.Snapshot) bool {
	return advice.InDebugContainer(s) && !s.Place.HostPID
}

func evaluateLinks(s *record.Snapshot) []report.Result {
	results := forEachEnvironment(judgeLinks)(s)
	if s.Env == nil {
		return results
	}
	for _, env := range s.Env.Sources {
		if env.Obstacle != "" {
			result := unreadEnvironment(s, env.Obstacle)
			result.Subject = string(env.Origin)
			results = append(results, result)
		}
	}
	return results
}

func judgeLinks(s *record.Snapshot, env record.Environment) report.Result {
	result := report.Result{
		Status: environment.VariablesStatus(env.LinkVariables),
		Summary: fmt.Sprintf("%s has %s (%s); %s of them link %s", whoseEnvironment(s, env.Origin),
			human.Plural(env.Variables, "variable"), human.Bytes(env.Bytes), human.Count(env.LinkVariables),
			human.Plural(env.Services, "Service")),
		Figures: report.Figures{
			"variables": float64(env.Variables), "link_variables": float64(env.LinkVariables),
			"services": float64(env.Services), "bytes": float64(env.Bytes), "link_bytes": float64(env.LinkBytes),
		},
	}
	if env.Services == 0 {
		result.Summary = fmt.Sprintf("%s has no Service links among its %s",
			whoseEnvironment(s, env.Origin), human.Plural(env.Variables, "variable"))
	}
	if env.Services > 1 {
		var heaviest []string
		for _, service := range env.Heaviest[:min(len(env.Heaviest), listedServices)] {
			heaviest = append(heaviest, fmt.Sprintf("%s (%d variables, %s)", service.Name, service.Variables, human.Bytes(service.Bytes)))
		}
		result.Evidence = []string{"Heaviest: " + strings.Join(heaviest, ", ") + "."}
	}
	if result.Status != report.OK {
		result.Evidence = append(result.Evidence, "Every new process copies them, and every shell imports them one by one.")
		result.Fix = environment.LinksOffFix
	}
	return result
}

func judgeOwnVariables(s *record.Snapshot, env record.Environment) report.Result {
	count := env.Variables - env.LinkVariables
	bytes := env.Bytes - env.LinkBytes
	if environment.VariablesStatus(count) == report.OK {
		return report.Result{}
	}
	return report.Result{
		Status: environment.VariablesStatus(count),
		Summary: fmt.Sprintf("%s has %s variables (%s) that are not Service links",
			whoseEnvironment(s, env.Origin), human.Count(count), human.Bytes(bytes)),
		Evidence: []string{"Every new process copies them, and every shell imports them one by one."},
		Figures:  report.Figures{"other_variables": float64(count), "other_bytes": float64(bytes)},
		Fix:      ownVariablesFix,
	}
}

// unreadEnvironment says why the app's environment was not read, and how to read it.
func unreadEnvironment(s *record.Snapshot, obstacle record.Obstacle) report.Result {
	result := report.Result{Status: report.Unknown, Unexamined: s.Request.PID != 0}
	app := s.App
	switch {
	case app == nil || app.PID == 0:
		result.Summary = "The app's process is not visible from here, so its environment was not read"
		result.Fix = advice.AccessFix(s)
	case obstacle == record.ObstacleDenied:
		result.Summary = fmt.Sprintf("The app's environment is closed to us: %s runs as %d:%d, and we as %d:%d",
			app.Name, app.UID, app.GID, s.Place.UID, s.Place.GID)
		result.Fix = advice.AccessFix(s)
	case obstacle == record.ObstacleOverwritten && (showsNextRestart(s) || s.Place.InPod && app.SameContainer):
		return report.Result{
			Status: report.Info,
			Summary: fmt.Sprintf("%s has overwritten its environment in /proc; ours stands in, "+
				"as a pod's containers get the same Service links", app.Name),
			Evidence: []string{
				"Redis, nginx and PostgreSQL do this to set their process titles. The app's other variables were not counted.",
			},
			Fix: overwrittenFix(s),
		}
	case obstacle == record.ObstacleOverwritten:
		result.Summary = fmt.Sprintf("%s has overwritten or emptied its environment in /proc, so its size is not known", app.Name)
		result.Evidence = []string{"Redis, nginx and PostgreSQL do this to set their process titles."}
		result.Fix = overwrittenFix(s)
	default:
		result.Summary = fmt.Sprintf("%s (process %d) had ended before its environment was read", app.Name, app.PID)
		result.Fix = "Run again, with --pid if the app is another process."
	}
	return result
}

func overwrittenFix(s *record.Snapshot) string {
	const secondsToRead = 8
	if !s.Place.InPod {
		return advice.Step(s, "Save the output of env from where the app is started, and read that",
			advice.Anywhere.Run("env", "--env-file", "FILE"))
	}
	if s.App.SameContainer {
		return "We run in the app's container, so podtriage has the variables that it started with."
	}
	run := advice.Run{
		Args:    []string{"env", "--env-file", "-"},
		Input:   advice.Exec("env"),
		Seconds: secondsToRead,
		NoPID:   true, // that process would only be unknown again
	}
	return advice.Step(s, "Its container still has the variables that it started with", run)
}

func evaluateDrift(s *record.Snapshot) []report.Result {
	if s.Env == nil || s.Env.Drift == nil {
		return nil
	}
	drift := s.Env.Drift
	result := report.Result{
		Subject: "app", Status: report.OK, Summary: "The app's Service links are up to date",
		Figures: report.Figures{
			"services_added": float64(drift.Added.Count), "services_removed": float64(drift.Removed.Count),
			"services_changed": float64(drift.Changed.Count),
		},
	}
	if drift.Cleared {
		result.Status = report.Info
		result.Summary = "The app was started with a cleared environment, as by env -i, su or sudo, so its links cannot be compared"
		result.Evidence = []string{"Its container's entrypoint and exec probes still get the links: self shows those."}
		return []report.Result{result}
	}
	var changes []string
	note := func(verb, meaning string, services record.DriftedServices) {
		if services.Count == 0 {
			return
		}
		names := strings.Join(services.Names, ", ")
		if more := services.Count - len(services.Names); more > 0 {
			names += " and " + human.Count(more) + " more"
		}
		changes = append(changes, human.Count(services.Count)+" "+verb)
		result.Evidence = append(result.Evidence, meaning+": "+names+".")
	}
	note("added", "The next restart brings", drift.Added)
	note("removed", "Gone, but still in the app's environment", drift.Removed)
	note("changed", "The app has an old address or port for", drift.Changed)
	if len(changes) > 0 {
		result.Status = report.Info
		result.Summary = "Services have changed since the app started: " + human.List(changes)
	}
	if drift.Removed.Count+drift.Changed.Count > 0 {
		result.Fix = "If the app finds these Services through their variables, restart it, or use their DNS names."
	}
	return []report.Result{result}
}
