package startup

import (
	"fmt"

	"podtriage/checks/internal/shared/catalog"
	"podtriage/checks/internal/shared/environment"
	"podtriage/checks/internal/shared/id"
	"podtriage/checks/report"
	"podtriage/internal/display"
	"podtriage/internal/human"
	"podtriage/internal/servicelinks"
	"podtriage/probes/record"
)

// Rows lists this package's checks.
func Rows() []catalog.Row { return append(timingRows(), environmentRows()...) }

func environmentRows() []catalog.Row {
	const origins = "self (our environment), app (the app's) or file (--env-file)"
	return []catalog.Row{{
		Check: report.Check{
			ID: id.EnvServiceLinks, Title: "Variables injected for Services", Subject: origins,
			Cause: report.CauseServiceLinks, Topic: "Service links",
			Sensor: record.SensorEnv, Panel: display.Environment, Demo: "links",
			Doc: "The kubelet gives each container seven or more variables for every Service in its namespace. " +
				"Thousands of them slow each process start, and shells most of all.\n\n" +
				"A variable counts as a link only if its name, its value and its siblings are what the kubelet would have made. " +
				"A debug container gets today's links, so self previews the app's next restart; app is what the app started with.",
			Verdicts: fmt.Sprintf("Warning from %s link variables, info from %s. Unknown when the app's environment is out of reach. "+
				"For an app that has overwritten it, ours stands in where we run in its pod.",
				human.Count(environment.VariablesWarning), human.Count(environment.VariablesInfo)),
			Figures: []report.FigureDoc{
				{Name: "variables", Kind: report.Level, Noise: report.Exact, Meaning: "all variables"},
				{
					Name: "link_variables", Kind: report.Level, Worse: report.Higher,
					Noise: report.Exact, Meaning: "those that are Service links",
				},
				{Name: "services", Kind: report.Level, Noise: report.Exact, Meaning: "Services with links, the API Service included"},
				{Name: "bytes", Kind: report.Level, Noise: report.NearlyExact, Meaning: "size of all variables, each with its closing NUL"},
				{Name: "link_bytes", Kind: report.Level, Noise: report.NearlyExact, Meaning: "size of the links"},
			},
		},
		Evaluate: evaluateLinks,
	}, {
		Check: report.Check{
			ID: id.EnvVariables, Title: "Thousands of variables that are not links", Subject: origins,
			Cause: report.CauseLargeEnvironment, Topic: "slow shells",
			Sensor: record.SensorEnv, Panel: display.Environment, Discovers: true,
			Doc: "A large envFrom slows process starts just as Service links do, but turning links off does not help.",
			Verdicts: fmt.Sprintf("Warning from %s such variables, info from %s, and no result below that.",
				human.Count(environment.VariablesWarning), human.Count(environment.VariablesInfo)),
			Figures: []report.FigureDoc{
				{
					Name: "other_variables", Kind: report.Level, Worse: report.Higher,
					Noise: report.Exact, Meaning: "variables that are not links",
				},
				{Name: "other_bytes", Kind: report.Level, Noise: report.NearlyExact, Meaning: "their size"},
			},
		},
		Evaluate: forEachEnvironment(judgeOwnVariables),
	}, sizeLimitCheck(origins), collisionCheck(), {
		Check: report.Check{
			ID: id.EnvDrift, Title: "Services changed since the app started", Subject: "app",
			Sensor: record.SensorEnv, Panel: display.Environment,
			Doc: "Links are fixed when a container starts. This compares the app's with ours, which are today's, " +
				"to show what the next restart brings and which addresses are stale.",
			Verdicts: "Info when they differ, which matters only to an app that reads its links, " +
				"or when the app's environment was cleared.",
			Figures: []report.FigureDoc{
				{Name: "services_added", Kind: report.Level, Noise: report.Exact, Meaning: "Services that the app does not have yet"},
				{Name: "services_removed", Kind: report.Level, Noise: report.Exact, Meaning: "Services that only the app still has"},
				{
					Name: "services_changed", Kind: report.Level, Noise: report.Exact,
					Meaning: "Services with another address or other ports",
				},
			},
		},
		Evaluate: evaluateDrift,
	}}
}

func collisionCheck() catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.EnvCollision, Title: "A link sets NAME_PORT to a URL", Subject: "the variable",
			Cause: report.CauseLinkCollision, Topic: "Service links",
			Sensor: record.SensorEnv, Panel: display.Environment, Discovers: true,
			Doc: "A Service named redis sets REDIS_PORT=tcp://ADDRESS:6379. Programs that read that variable as their own " +
				"port number fail to start.",
			Verdicts: "Warning when the name is known to break a program (Redis, RedisInsight, vLLM, Confluent's images). " +
				"Info when it is the " +
				"app's own: its workload's, container's or program's. Ok when the app sets the variable itself. " +
				"Other names give no result.",
		},
		Evaluate: evaluateCollisions,
	}
}

func sizeLimitCheck(subject string) catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.EnvSizeLimit, Title: `Room before "argument list too long"`, Subject: subject,
			Cause: report.CauseServiceLinks, Topic: "Service links",
			Sensor: record.SensorEnv, Panel: display.Environment, Picture: display.ExecLimit,
			Doc: "execve fails once the program's path, its arguments and the environment, with 8 bytes for each pointer, " +
				"pass a quarter of the stack limit (at least 128 KiB, at most 6 MiB). " +
				"Then no container starts, not even a debug container.\n\n" +
				"One variable or argument may take 128 KiB. The nginx image passes the names of all variables as one argument " +
				"when it fills in templates, and so fails much earlier.",
			Verdicts: fmt.Sprintf("Critical from %s of the limit or with a variable over %[4]s. "+
				"Warning from %[2]s, with a variable at %[3]s of %[4]s, "+
				"or when the app is nginx and the names pass %[4]s; for another app that is info.",
				human.Percent(environment.ExecLimitCritical), human.Percent(environment.ExecLimitWarning),
				human.Percent(longestVariableWarning),
				human.Bytes(servicelinks.MaxStringBytes)),
			Figures: []report.FigureDoc{
				{
					Name: "used_bytes", Kind: report.Level, Worse: report.Higher, Noise: report.NearlyExact,
					Meaning: "what the environment takes of the limit, pointers included",
				},
				{Name: "limit_bytes", Kind: report.Level, Noise: report.NearlyExact, Meaning: "the limit"},
				{
					Name: "services_left", Kind: report.Level, Noise: report.NearlyExact, Headroom: true,
					Meaning: "further Services of the present average size that fit",
				},
				{Name: "services", Kind: report.Level, Noise: report.Exact, Meaning: "Services with links, the API Service included"},
				{
					Name: "link_variables", Kind: report.Level, Worse: report.Higher,
					Noise: report.Exact, Meaning: "the variables that they add",
				},
				{Name: "longest_variable_bytes", Kind: report.Level, Noise: report.NearlyExact, Meaning: "size of the longest variable"},
				{Name: "name_list_bytes", Kind: report.Level, Noise: report.NearlyExact, Meaning: "size of all names as one argument"},
			},
		},
		Evaluate: evaluateSizeLimit,
	}
}
