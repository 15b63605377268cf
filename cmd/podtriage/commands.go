package main

import (
	"context"
	"slices"

	"podtriage/probes/record"
)

const unlimited = -1

// command is a row of the table that drives parsing, help and completion.
type command struct {
	name             string // empty for the default run
	operands         string // as in the usage line
	minArgs, maxArgs int
	summary          string
	flags            []string // long names
	examples         []string
	// run gives the exit code. An error makes it 2.
	run func(context.Context, *call) (int, error)
}

func commands() []command {
	var (
		report   = []string{"output", "save", "fail-on"}
		family   = []string{"ipv4", "ipv6"}
		resolver = []string{"resolv-conf", "dns-server"}
		sample   = []string{"duration", "count", "rate", "timeout", "share"}
		connect  = slices.Concat(sample, []string{"concurrency", "close", "closed-port"}, family, resolver)
		app      = []string{"pid", "pod-file"}
		env      = slices.Concat(app, []string{"env-file"})
	)
	return []command{{
		operands: "[TARGET...]", maxArgs: unlimited, run: diagnose(),
		summary: "Find out why a Kubernetes pod is slow: run every check that applies, in 15 s at most. " +
			"TARGET is a HOST:PORT or an http(s) URL that the app depends on.",
		flags: slices.Concat(report, connect, env, []string{"shell"}),
		examples: []string{
			"podtriage demo",
			"kubectl debug POD -it --image=podtriage --target=app --profile=restricted -- podtriage db.example.com:5432",
			"podtriage -o json --fail-on warning db.example.com:5432",
		},
	}, {
		name: "env", run: diagnose(record.ProbeEnv), flags: slices.Concat(report, env),
		summary:  "Count Service links, and the room left before exec fails",
		examples: []string{"podtriage env", "kubectl exec POD -- env | podtriage env --env-file -"},
	}, {
		name: "exec", run: diagnose(record.ProbeExec), flags: slices.Concat(report, env, []string{"shell"}),
		summary:  "Time process and shell starts, with and without Service links",
		examples: []string{"podtriage exec", "podtriage exec --shell /bin/dash --env-file app.env"},
	}, {
		name: "connect", operands: "TARGET...", maxArgs: unlimited, run: diagnoseConnects,
		flags:   slices.Concat(report, connect),
		summary: "Find lost SYNs, the 1 s and 3 s stalls that averages hide",
		examples: []string{
			"podtriage connect db.example.com:5432",
			"podtriage connect -c 3000 --rate 100 10.0.0.7:443",
			"podtriage connect -d 10m -o ndjson db.example.com:5432",
		},
	}, {
		name: "dns", operands: "[NAME...]", maxArgs: unlimited, run: diagnoseNames,
		flags:    slices.Concat(report, sample, family, resolver),
		summary:  "Look names up as glibc does: lost replies, wasted queries, bad answers",
		examples: []string{"podtriage dns api.example.com", "podtriage dns --dns-server 10.96.0.10 -d 1m api.example.com"},
	}, {
		name: "http", operands: "[URL...]", maxArgs: unlimited, run: diagnoseHTTP,
		flags:    slices.Concat(report, []string{"count", "timeout"}, family, resolver, app),
		summary:  "Replay HTTP probes as the kubelet does, and show a failure's body",
		examples: []string{"podtriage http http://10.244.0.7:8080/healthz", "podtriage http --pod-file pod.yaml"},
	}, {
		name: "probes", run: diagnose(record.ProbeWatch), flags: slices.Concat(report, []string{"duration"}, app),
		summary:  "Watch exec probes for 35 s: how often they run and what they cost",
		examples: []string{"podtriage probes", "podtriage probes -d 2m --pod-file pod.yaml"},
	}, {
		name: "app", run: diagnose(record.ProbeVitals), flags: slices.Concat(report, []string{"duration"}, app),
		summary:  "Watch the app's throttling, memory, queues, ports and zombies",
		examples: []string{"podtriage app", "podtriage app --pid 7 -d 30s"},
	}, {
		name: "node", operands: "[TARGET...]", maxArgs: unlimited, run: diagnoseNode, flags: slices.Concat(report, connect),
		summary: "On a node: conntrack failures, SNAT rules and the load of execs",
		examples: []string{
			"kubectl debug node/NAME -it --image=podtriage --profile=general -- podtriage node",
			"podtriage node -d 30s db.example.com:5432",
		},
	}, {
		name: "lint", operands: "FILE...", minArgs: 1, maxArgs: unlimited, run: runLint,
		flags:    slices.Concat(report, []string{"namespace", "nodes", "list-links"}),
		summary:  "Predict Service links and exec-probe load from manifests",
		examples: []string{"podtriage lint deploy/", "kubectl get services,pods -A -o json | podtriage lint -"},
	}, {
		name: "show", operands: "REPORT", minArgs: 1, maxArgs: 1, run: runShow, flags: report,
		summary:  "Show a saved report, or the one in a container's log",
		examples: []string{"podtriage show before.json", "kubectl logs POD -c debugger-x7k2p | podtriage show -"},
	}, {
		name: "diff", operands: "BEFORE AFTER", minArgs: 2, maxArgs: 2, run: runDiff, flags: []string{"output"},
		summary:  "Compare two reports: what was fixed, what is new, what moved",
		examples: []string{"podtriage diff before.json after.json"},
	}, {
		name: "explain", operands: "[ID]", maxArgs: 1, run: runExplain,
		summary:  "List the checks, or give one's method and thresholds",
		examples: []string{"podtriage explain", "podtriage explain connect.syn-loss"},
	}, {
		name: "demo", operands: "[FAULT...]", maxArgs: unlimited, run: runDemo, flags: []string{"output", "save"},
		summary:  "Stage real faults on this machine and find them; no cluster needed",
		examples: []string{"podtriage demo", "podtriage demo syn-loss -o text"},
	}, {
		name: "completion", operands: "bash|zsh|fish", minArgs: 1, maxArgs: 1, run: runCompletion,
		summary:  "Print a shell's completion script",
		examples: []string{"source <(podtriage completion bash)"},
	}, {
		name: "version", run: runVersion,
		summary:  "Print the version",
		examples: []string{"podtriage version"},
	}, {
		name: "help", operands: "[COMMAND]", maxArgs: 1, run: runHelp,
		summary:  "Show a command's flags and examples",
		examples: []string{"podtriage help connect"},
	}}
}

func findCommand(name string) (command, bool) {
	for _, cmd := range commands() {
		if cmd.name == name {
			return cmd, true
		}
	}
	return command{}, false
}

// title is how a user calls the command.
func (c command) title() string {
	if c.name == "" {
		return "podtriage"
	}
	return "podtriage " + c.name
}
