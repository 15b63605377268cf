package lint

import (
	"fmt"

	"podtriage/checks/internal/shared/catalog"
	"podtriage/checks/internal/shared/environment"
	"podtriage/checks/internal/shared/execprobe"
	"podtriage/checks/internal/shared/id"
	"podtriage/checks/report"
	"podtriage/internal/human"
)

// panel is the title under which the live screen lists lint's results.
const panel = "Lint"

// Rows lists this package's checks.
func Rows() []catalog.Row {
	return []catalog.Row{linksCheck(), collisionCheck(), execProbesCheck(), unreadCheck()}
}

func collisionCheck() catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.LintCollision, Title: "A link would take a name that an app reads", Subject: "the variable",
			Cause: report.CauseLinkCollision, Topic: "Service links",
			Panel: panel, Discovers: true,
			Doc: "A Service named redis sets REDIS_PORT=tcp://ADDRESS:6379 in every pod of its namespace, where an app " +
				"may expect a number. A workload is safe when it has links off, or sets the variable in its env. " +
				"Variables from envFrom are not seen.",
			Verdicts: "Warning when the name is known to break an image and a workload gets it, or the input shows no workload. " +
				"Info when it is only a workload's own name, which is true of most apps that have a Service, " +
				fmt.Sprintf("or when two Services give the same name; the first %d of those are shown.", maxHarmlessCollisions),
			Figures: []report.FigureDoc{
				{Name: "namespaces", Kind: report.Level, Noise: report.Exact, Meaning: "namespaces that have the link"},
				{Name: "workloads", Kind: report.Level, Noise: report.Exact, Meaning: "workloads that get it and may read it"},
			},
		},
		Evaluate: evaluateCollisions,
	}
}

func linksCheck() catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.LintServiceLinks, Title: "The links that a new pod would get", Subject: "the namespace",
			Cause: report.CauseServiceLinks, Topic: "Service links",
			Panel: panel,
			Doc: "The kubelet gives a new pod seven or more variables for each Service of its namespace. Thousands make " +
				"every shell slow to start, and past the kernel's limit nothing starts: \"argument list too long\".\n\n" +
				"lint makes the variables as the kubelet does, from the Services in its input and the API Service. " +
				"A Service that is not applied yet gets an address of typical length. The limit is that of the usual 8 MiB stack.",
			Verdicts: fmt.Sprintf("Info from %s variables, warning from %s, critical from %s of the exec limit. At most info when every "+
				"workload in the namespace has links off. Unknown when the input holds no Service.",
				human.Count(environment.VariablesInfo), human.Count(environment.VariablesWarning),
				human.Percent(environment.ExecLimitCritical)),
			Figures: []report.FigureDoc{
				{
					Name: "services", Kind: report.Level, Noise: report.Exact,
					Meaning: "Services that give links, the API Service among them",
				},
				{Name: "link_variables", Kind: report.Level, Worse: report.Higher, Noise: report.Exact, Meaning: "variables that they add"},
				{Name: "bytes", Kind: report.Level, Noise: report.NearlyExact, Meaning: "the size of those variables"},
				{
					Name: "used_bytes", Kind: report.Level, Worse: report.Higher, Noise: report.NearlyExact,
					Meaning: "the same as exec counts it, with 8 bytes for each pointer",
				},
				{Name: "limit_bytes", Kind: report.Level, Noise: report.NearlyExact, Meaning: "the most that exec takes"},
				{Name: "services_left", Kind: report.Level, Noise: report.NearlyExact, Meaning: "further Services of this size that fit"},
				{Name: "workloads_with_links", Kind: report.Level, Noise: report.Exact, Meaning: "workloads that have links on"},
				{Name: "workloads_without_links", Kind: report.Level, Noise: report.Exact, Meaning: "workloads that have links off"},
			},
		},
		Evaluate: evaluateLinks,
	}
}

func execProbesCheck() catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.LintExecProbes, Title: "The exec-probe budget", Subject: "cluster, then each node",
			Cause: report.CauseExecProbe, Topic: "exec probes",
			Panel: panel, Discovers: true,
			Doc: "Each run of an exec probe makes the node's runtime start a process in the container. The cost shows in no " +
				"pod's metrics, and hundreds of such probes can stall a cluster.\n\n" +
				"lint adds up the liveness and readiness probes that run a command, in containers and sidecars. Startup probes " +
				"and finished pods are no steady load. A workload counts by its replicas, and not again beside its own pods. " +
				"The CPU is an estimate from the rate, and leaves out the commands' own work.",
			Verdicts: fmt.Sprintf("Warning from %d executions a second on a node, critical from %d; info for the cluster below that. "+
				"The cluster is judged by its mean per node. When neither the input nor --nodes tells their number, %d are assumed, "+
				"and a load that would be a warning on fewer is unknown.", execprobe.BusyNodeExecs, nodeCriticalRate, assumedNodes),
			Figures: []report.FigureDoc{
				{
					Name: "exec_probes", Kind: report.Level, Noise: report.Exact,
					Meaning: "liveness and readiness probes that run a command, over all pods",
				},
				{
					Name: "execs_per_second", Kind: report.Level, Worse: report.Higher,
					Noise: report.Exact, Meaning: "their executions a second",
				},
				{
					Name: "estimated_cores", Kind: report.Share, Noise: report.Exact,
					Meaning: "an estimate of the CPU that starting them takes",
				},
				{Name: "nodes", Kind: report.Level, Noise: report.Exact, Meaning: "the number of nodes, when it is known"},
			},
		},
		Evaluate: evaluateExecProbes,
	}
}
