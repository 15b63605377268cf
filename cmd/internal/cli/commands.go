// Package cli is podtriage's command line, for podtriage itself and for the kubectl plugin that
// passes it on. Its tables of commands and flags drive parsing, validation, help and completion.
package cli

import (
	"slices"
	"strings"
	"time"

	"podtriage/probes/record"
)

const unlimited = -1

// Command is a row of the table of commands.
type Command struct {
	Name string // empty for the default run
	// ReadsApp is true if it reads the app's environment or files, which needs the app's user or more.
	ReadsApp bool
	// Watch is set only for a command that the plugin may lengthen to fit the periods of exec probes.
	Watch Watch

	summary  string
	examples []string
	operands operands
	flags    group
	// measures is true if the command runs sensors, so that the plugin can run it in a pod.
	measures      bool
	sensors       []record.Sensor   // none means all that apply
	targetSensors []record.Sensor   // run as well, if there is a target
	check         func(*Call) error // a rule of its own, if it has one
}

// Watch is how long a command watches exec probes unless told otherwise, and how long the plugin may make it.
type Watch struct{ Usual, Longest time.Duration }

// operands are the words that follow a command.
type operands struct {
	usage       string
	least, most int
	kind        operandKind
	choices     choices
}

type operandKind int

const (
	plainOperands operandKind = iota
	targetOperands
	urlOperands
	nameOperands
)

// commands lists the default run first, and the rest in the order of help.
func commands() []Command {
	const (
		reports  = outputFlags | textFlags | saveFlags | failFlags
		samples  = durationFlags | attemptFlags | rateFlags | resolverFlags
		connects = samples | connectFlags
	)
	return []Command{{
		summary: "Find out why a Kubernetes pod is slow: run every check that applies, in 15 s at most. " +
			"TARGET is a HOST:PORT or an http(s) URL that the app depends on.",
		operands: operands{usage: "[TARGET...]", most: unlimited, kind: targetOperands},
		flags:    reports | connects | appFlags | watchFlags | envFlags | shellFlags,
		measures: true, ReadsApp: true,
		examples: []string{
			"podtriage demo",
			"kubectl debug POD -it --image=podtriage --target=app --profile=restricted -- podtriage db.example.com:5432",
			"podtriage -o json --fail-on warning db.example.com:5432",
		},
	}, {
		Name: "env", summary: "Count Service links, and the room left before exec fails",
		flags:    reports | appFlags | envFlags,
		measures: true, sensors: []record.Sensor{record.SensorEnv}, ReadsApp: true,
		examples: []string{"podtriage env", "kubectl exec POD -- env | podtriage env --env-file -"},
	}, {
		Name: "exec", summary: "Time process and shell starts, with and without Service links",
		flags:    reports | appFlags | envFlags | shellFlags,
		measures: true, sensors: []record.Sensor{record.SensorExec}, ReadsApp: true,
		examples: []string{"podtriage exec", "podtriage exec --shell /bin/dash --env-file app.env"},
	}, {
		Name: "connect", summary: "Find lost SYNs, the 1 s and 3 s stalls that averages hide",
		operands: operands{usage: "TARGET...", most: unlimited, kind: targetOperands},
		flags:    reports | connects, check: checkConnect,
		measures: true, sensors: []record.Sensor{record.SensorConnect},
		examples: []string{
			"podtriage connect db.example.com:5432",
			"podtriage connect -c 3000 --rate 100 10.0.0.7:443",
			"podtriage connect -d 10m -o ndjson db.example.com:5432",
		},
	}, {
		Name: "dns", summary: "Look names up as glibc does: lost replies, wasted queries, bad answers",
		operands: operands{usage: "[NAME...]", most: unlimited, kind: nameOperands},
		flags:    reports | samples,
		measures: true, sensors: []record.Sensor{record.SensorDNS},
		examples: []string{"podtriage dns api.example.com", "podtriage dns --dns-server 10.96.0.10 -d 1m api.example.com"},
	}, {
		Name: "http", summary: "Replay the kubelet's probes or request URLs, and show a failure's body",
		operands: operands{usage: "[URL...]", most: unlimited, kind: urlOperands},
		flags:    reports | samples | appFlags, check: checkHTTP,
		measures: true, sensors: []record.Sensor{record.SensorHTTP},
		examples: []string{"podtriage http -c 100 https://api.example.com/", "podtriage http --pod-file pod.yaml"},
	}, {
		Name: "probes", summary: "Watch exec probes for 35 s: how often they run and what they cost",
		flags:    reports | durationFlags | appFlags,
		measures: true, sensors: []record.Sensor{record.SensorExecProbes}, ReadsApp: true,
		Watch:    Watch{Usual: longestUsualRun, Longest: 5 * time.Minute},
		examples: []string{"podtriage probes", "podtriage probes -d 2m --pod-file pod.yaml"},
	}, {
		Name: "app", summary: "Show where each request's time goes: peers, locks, CPU, memory and disks",
		flags:    reports | durationFlags | appFlags | watchFlags,
		measures: true, sensors: []record.Sensor{record.SensorApp}, ReadsApp: true,
		examples: []string{"podtriage app", "podtriage app --pid 7 -d 30s"},
	}, {
		Name: "node", summary: "On a node: conntrack failures, SNAT rules and the load of execs",
		operands: operands{usage: "[TARGET...]", most: unlimited, kind: targetOperands},
		flags:    reports | connects,
		measures: true, sensors: []record.Sensor{record.SensorNode}, targetSensors: []record.Sensor{record.SensorConnect},
		examples: []string{
			"kubectl debug node/NAME -it --image=podtriage --profile=general -- podtriage node",
			"podtriage node -d 30s db.example.com:5432",
		},
	}, {
		Name: "lint", summary: "Predict Service links and exec-probe load from manifests",
		operands: operands{usage: "FILE...", least: 1, most: unlimited, choices: anyFile},
		flags:    reports | lintFlags, check: checkLint,
		examples: []string{"podtriage lint deploy/", "kubectl get services,pods -A -o json | podtriage lint -"},
	}, {
		Name: "show", summary: "Show a saved report or fleet, or the one in a container's log",
		operands: operands{usage: "REPORT", least: 1, most: 1, choices: anyFile},
		flags:    reports,
		examples: []string{
			"podtriage show before.json",
			"podtriage show before.json -o html >before.html",
			"kubectl logs POD -c debugger-x7k2p | podtriage show -",
		},
	}, {
		Name: "diff", summary: "Compare two reports: what was fixed, what is new, what moved",
		operands: operands{usage: "BEFORE AFTER", least: 2, most: 2, choices: anyFile},
		flags:    outputFlags, check: checkDiff,
		examples: []string{"podtriage diff before.json after.json"},
	}, {
		Name: "explain", summary: "List the checks, or give one's method and thresholds",
		operands: operands{usage: "[ID]", most: 1, choices: choices{words: checkIDs}},
		examples: []string{"podtriage explain", "podtriage explain connect.syn-loss"},
	}, {
		Name: "demo", summary: "Stage real faults on this machine and find them; no cluster needed",
		operands: operands{usage: "[FAULT...]", most: unlimited, choices: choices{words: faultNames}},
		flags:    outputFlags | textFlags | saveFlags,
		examples: []string{"podtriage demo", "podtriage demo syn-loss -o text"},
	}, {
		Name: "completion", summary: "Print a shell's completion script",
		operands: operands{usage: "bash|zsh|fish", least: 1, most: 1, choices: oneOf("bash", "zsh", "fish")},
		examples: []string{"source <(podtriage completion bash)"},
	}, {
		Name: "version", summary: "Print the version",
		examples: []string{"podtriage version"},
	}, {
		Name: "help", summary: "Show a command's flags and examples",
		operands: operands{usage: "[COMMAND]", most: 1, choices: choices{words: commandNames}},
		examples: []string{"podtriage help connect"},
	}}
}

// Commands lists all but the default run.
func Commands() []Command { return commands()[1:] }

func defaultRun() Command { return commands()[0] }

// FindCommand looks a command up by name. The empty name is the default run.
func FindCommand(name string) (Command, bool) {
	all := commands()
	at := slices.IndexFunc(all, func(c Command) bool { return c.Name == name })
	if at < 0 {
		return Command{}, false
	}
	return all[at], true
}

// Measures reports whether the command runs sensors and prints their report.
func (c Command) Measures() bool { return c.measures }

func (c Command) takes(f flag) bool { return c.flags&f.group != 0 }

// offers reports whether help and completion show the flag for this command.
func (c Command) offers(f flag) bool {
	return c.takes(f) || f.name == "help" || f.name == "version" && c.Name == ""
}

// title is how a user calls the command.
func (c Command) title() string { return strings.TrimSpace("podtriage " + c.Name) }

func (c Command) usage() string { return strings.TrimSpace(c.title() + " " + c.operands.usage) }
