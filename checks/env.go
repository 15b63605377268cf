package checks

import (
	"fmt"
	"strings"

	"podtriage/internal/human"
	"podtriage/probes/record"
)

const (
	// bash takes about 10 ms to import 1,000 variables and 35 ms for 2,000; from there it grows with the square.
	variablesInfo    = 500
	variablesWarning = 2000

	listedServices = 3

	// linksOffFix is the one remedy for all that links cause.
	linksOffFix = "Set enableServiceLinks: false in the pod's spec, unless the app reads *_SERVICE_HOST variables " +
		"or its spec has $(VAR) references to them. KUBERNETES_SERVICE_HOST stays."
	ownVariablesFix = "Move bulk settings out of env and envFrom, into a mounted ConfigMap or Secret."
)

func envChecks() []Check {
	const origins = "self (our environment), app (the app's) or file (--env-file)"
	return []Check{{
		ID: "env.service-links", Title: "Variables injected for Services", Subject: origins,
		Doc: "The kubelet gives each container seven or more variables for every Service in its namespace. " +
			"Thousands of them slow each process start, and shells most of all.\n\n" +
			"A variable counts as a link only if its name, its value and its siblings are what the kubelet would have made. " +
			"A debug container gets today's links, so self previews the app's next restart; app is what the app started with.",
		Verdicts: fmt.Sprintf("Warning from %s link variables, info from %s. Unknown when the app's environment is out of reach or overwritten.",
			human.Count(variablesWarning), human.Count(variablesInfo)),
		Figures: []FigureDoc{
			{"variables", "all variables"}, {"link_variables", "those that are Service links"},
			{"services", "Services with links, the API Service included"},
			{"bytes", "size of all variables, each with its closing NUL"}, {"link_bytes", "size of the links"},
		},
		evaluate: evaluateLinks,
	}, {
		ID: "env.variables", Title: "Thousands of variables that are not links", Subject: origins,
		Doc:      "A large envFrom slows process starts just as Service links do, but turning links off does not help.",
		Verdicts: fmt.Sprintf("Warning from %s such variables, info from %s, and no result below that.", human.Count(variablesWarning), human.Count(variablesInfo)),
		Figures:  []FigureDoc{{"other_variables", "variables that are not links"}, {"other_bytes", "their size"}},
		evaluate: forEachEnvironment(judgeOwnVariables),
	}, sizeLimitCheck(origins), collisionCheck(), {
		ID: "env.drift", Title: "Services changed since the app started", Subject: "app",
		Doc: "Links are fixed when a container starts. This compares the app's with ours, which are today's, " +
			"to show what the next restart brings and which addresses are stale.",
		Verdicts: "Info when they differ, which matters only to an app that reads its links, or when the app's environment was cleared.",
		Figures: []FigureDoc{
			{"services_added", "Services that the app does not have yet"}, {"services_removed", "Services that only the app still has"},
			{"services_changed", "Services with another address or other ports"},
		},
		evaluate: evaluateDrift,
	}}
}

// forEachEnvironment judges those that could be read. A result without a status is left out.
func forEachEnvironment(judge func(*record.Snapshot, record.Environment) Result) func(*record.Snapshot) []Result {
	return func(s *record.Snapshot) []Result {
		if s.Env == nil {
			return nil
		}
		var results []Result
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

// whoseEnvironment starts a sentence.
func whoseEnvironment(s *record.Snapshot, origin record.Origin) string {
	switch {
	case origin == record.OriginApp:
		return "The app's environment"
	case origin == record.OriginFile:
		return "The saved environment"
	case previewsRestart(s):
		return "Our environment (the app's next restart)"
	}
	return "Our own environment"
}

func previewsRestart(s *record.Snapshot) bool {
	return inDebugContainer(s) && !s.Place.HostPID
}

func variablesStatus(count int) Status {
	switch {
	case count >= variablesWarning:
		return Warning
	case count >= variablesInfo:
		return Info
	}
	return OK
}

func evaluateLinks(s *record.Snapshot) []Result {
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

func judgeLinks(s *record.Snapshot, env record.Environment) Result {
	result := Result{
		Status: variablesStatus(env.LinkVariables),
		Summary: fmt.Sprintf("%s has %s (%s); %s of them link %s", whoseEnvironment(s, env.Origin),
			human.Plural(env.Variables, "variable"), human.Bytes(env.Bytes), human.Count(env.LinkVariables), human.Plural(env.Services, "Service")),
		Figures: Figures{
			"variables": float64(env.Variables), "link_variables": float64(env.LinkVariables),
			"services": float64(env.Services), "bytes": float64(env.Bytes), "link_bytes": float64(env.LinkBytes),
		},
	}
	if env.Services == 0 {
		result.Summary = fmt.Sprintf("%s has no Service links among its %s", whoseEnvironment(s, env.Origin), human.Plural(env.Variables, "variable"))
	}
	if env.Services > 1 {
		var heaviest []string
		for _, service := range env.Heaviest[:min(len(env.Heaviest), listedServices)] {
			heaviest = append(heaviest, fmt.Sprintf("%s (%d variables, %s)", service.Name, service.Variables, human.Bytes(service.Bytes)))
		}
		result.Evidence = []string{"Heaviest: " + strings.Join(heaviest, ", ") + "."}
	}
	if result.Status != OK {
		result.Evidence = append(result.Evidence, "Every new process copies them, and every shell imports them one by one.")
		result.Fix = linksOffFix
	}
	return result
}

func judgeOwnVariables(s *record.Snapshot, env record.Environment) Result {
	count, bytes := env.Variables-env.LinkVariables, env.Bytes-env.LinkBytes
	if variablesStatus(count) == OK {
		return Result{}
	}
	return Result{
		Status:   variablesStatus(count),
		Summary:  fmt.Sprintf("%s has %s variables (%s) that are not Service links", whoseEnvironment(s, env.Origin), human.Count(count), human.Bytes(bytes)),
		Evidence: []string{"Every new process copies them, and every shell imports them one by one."},
		Figures:  Figures{"other_variables": float64(count), "other_bytes": float64(bytes)},
		Fix:      ownVariablesFix,
	}
}

// unreadEnvironment says why the app's environment is unknown, and how to read it.
func unreadEnvironment(s *record.Snapshot, obstacle record.Obstacle) Result {
	result := Result{Status: Unknown, Unexamined: s.Request.PID != 0}
	app := s.App
	switch {
	case app == nil || app.PID == 0:
		result.Summary = "The app's process is not visible from here, so its environment was not read"
		result.Fix = accessFix(s)
	case obstacle == record.ObstacleDenied:
		result.Summary = fmt.Sprintf("The app's environment is closed to us: %s runs as %d:%d, and we as %d:%d",
			app.Name, app.UID, app.GID, s.Place.UID, s.Place.GID)
		result.Fix = accessFix(s)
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
		return "Save the output of env from where the app is started, and read that:" + commandLine("podtriage env --env-file FILE")
	}
	if s.App.SameContainer {
		return "We run in the app's container, so self has the variables that it started with."
	}
	printEnv := fmt.Sprintf("kubectl exec %s -c %s -- env", podReference(s), appContainer(s))
	unnamed := *s // --pid would only be unknown again
	unnamed.Request.PID = 0
	return "Its container still has the variables that it started with:" +
		commandLine(pipedCommand(&unnamed, printEnv, secondsToRead, "env", "--env-file", "-"))
}

func evaluateDrift(s *record.Snapshot) []Result {
	if s.Env == nil || s.Env.Drift == nil {
		return nil
	}
	drift := s.Env.Drift
	result := Result{
		Subject: "app", Status: OK, Summary: "The app's Service links are up to date",
		Figures: Figures{
			"services_added": float64(drift.Added.Count), "services_removed": float64(drift.Removed.Count),
			"services_changed": float64(drift.Changed.Count),
		},
	}
	if drift.Cleared {
		result.Status, result.Summary = Info, "The app was started with a cleared environment, as by env -i, su or sudo, so its links cannot be compared"
		result.Evidence = []string{"Its container's entrypoint and exec probes still get the links: self shows those."}
		return []Result{result}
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
		result.Status, result.Summary = Info, "Services have changed since the app started: "+human.List(changes)
	}
	if drift.Removed.Count+drift.Changed.Count > 0 {
		result.Fix = "If the app finds these Services through their variables, restart it, or use their DNS names."
	}
	return []Result{result}
}
