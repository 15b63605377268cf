package cli

import (
	"fmt"
	"math"
	"time"

	"github.com/spf13/pflag"

	"podtriage/cmd/internal/render"
	"podtriage/cmd/internal/verdict"
	"podtriage/internal/method"
	"podtriage/internal/traffic"
)

// Upper bounds that no real use reaches, so that a typing mistake is caught.
const (
	maxCount       = 1_000_000_000
	maxRate        = 1_000_000
	maxConcurrency = 65_535
	maxShare       = 65_535
	maxNodes       = 65_535
	maxPID         = 1 << 22
	maxDuration    = 7 * 24 * time.Hour
	maxTimeout     = 10 * time.Minute
)

// group is a set of flags that a command takes or leaves as a whole.
type group uint

const (
	outputFlags group = 1 << iota
	textFlags
	saveFlags
	failFlags
	durationFlags
	attemptFlags
	rateFlags
	connectFlags
	resolverFlags
	appFlags
	watchFlags
	envFlags
	shellFlags
	lintFlags
)

// route is what the plugin does with a flag that follows "--".
type route int

const (
	toPod    route = iota // passes it on as it was typed
	local                 // acts on it itself, and takes it before "--" too
	reworked              // passes it on in another form
)

// flag is a row of the table of flags.
type flag struct {
	name, short string
	group       group  // none for --help and --version, which choose the command
	usage       string // a word in back quotes names the value
	value       pflag.Value
	choices     choices
	route       route
	notInPod    string // why the plugin refuses it, if it does
}

// flags lists every flag in the order of help, each bound to its field of c.
func (c *Call) flags() []flag {
	o := &c.Options
	return []flag{{
		name: "output", short: "o", group: outputFlags, value: &c.Output, choices: oneOf(render.Formats()...), route: local,
		usage: "the `FORMAT`: auto (the live screen on a terminal, else text), tui, text, markdown, html, json, ndjson or prometheus",
	}, {
		name: "verbose", short: "v", group: textFlags, value: toggle{&c.verbose}, route: local,
		usage: "in text and Markdown, show every result, not only the diagnoses and what is unknown",
	}, {
		name: "save", group: saveFlags, value: fileName(&c.Save), choices: anyFile, route: local,
		usage: "also write the JSON report to `FILE`",
	}, {
		name: "fail-on", group: failFlags, value: &c.FailOn, choices: oneOf(verdict.Levels()...), route: local,
		usage: "exit with 1 from this `LEVEL` up: critical (default), warning, unknown or never",
	}, {
		name: "duration", short: "d", group: durationFlags, value: duration(&o.Duration, maxDuration),
		usage: "watch or keep connecting for this `TIME`; lifts no safety cap",
	}, {
		name: "until-found", group: durationFlags, value: toggle{&c.UntilFound},
		usage: "end a long --duration soon after the first warning",
	}, {
		name: "slow", group: watchFlags, value: duration(&o.Slow, method.LongPoll),
		usage: fmt.Sprintf("requests that take longer than this `TIME` are a finding (default %v)", method.DefaultSlow),
	}, {
		name: "stacks", group: watchFlags, value: toggle{&o.Stacks}, route: local,
		usage: "also ask the app's runtime for its stacks, where they cannot be read passively: a few thread dumps of a JVM, " +
			"a Go app's own /debug/pprof; the plugin asks for SYS_PTRACE where the node needs it",
	}, {
		name: "count", short: "c", group: attemptFlags, value: number(&o.Count, maxCount),
		usage: fmt.Sprintf("`N` attempts per target; lifts the safety caps (connects: default %d)", traffic.DefaultConnects),
	}, {
		name: "rate", group: rateFlags, value: parsed(c.setRate),
		usage: fmt.Sprintf("`N` attempts a second per target, 0 for unpaced (connects: default %d)", traffic.SafeRate),
	}, {
		name: "concurrency", group: connectFlags, value: number(&o.Concurrency, maxConcurrency),
		usage: "at most `N` connects in flight",
	}, {
		name: "timeout", short: "t", group: attemptFlags, value: duration(&o.Timeout, maxTimeout),
		usage: "the `TIME` to wait for each attempt",
	}, {
		name: "close", group: connectFlags, value: parsed(c.setClose), choices: oneOf("half-open", "normal"),
		usage: "how to close, a `MODE` of half-open (default; the server's program sees nothing) or normal",
	}, {
		name: "closed-port", group: connectFlags, value: number(&o.ClosedPort, math.MaxUint16),
		usage: "also try this closed `PORT` on each target's host, to tell a full accept queue from path loss",
	}, {
		name: "share", group: rateFlags, value: number(&o.Share, maxShare), route: reworked,
		usage: "`N` runs share the rate and the safety caps, as in a fleet",
	}, {
		name: "ipv4", short: "4", group: resolverFlags, value: toggle{&c.ipv4},
		usage: "use IPv4 only",
	}, {
		name: "ipv6", short: "6", group: resolverFlags, value: toggle{&c.ipv6},
		usage: "use IPv6 only",
	}, {
		name: "resolv-conf", group: resolverFlags, value: fileName(&c.ResolvConf), choices: anyFile,
		usage:    "resolver settings from `FILE`, not /etc/resolv.conf",
		notInPod: "names a file that the pod does not have; to ask another resolver, use --dns-server",
	}, {
		name: "dns-server", group: resolverFlags, value: repeated(&o.DNSServers),
		usage: "ask the resolver at `ADDR` (IP or IP:PORT); may be repeated",
	}, {
		name: "pid", group: appFlags, value: number(&o.PID, maxPID),
		usage: "the `PID` of the app's process, if the wrong one was picked",
	}, {
		name: "env-file", group: envFlags, value: fileName(&c.EnvFile), choices: anyFile,
		usage:    "a saved environment in `FILE`: env, env -0, export -p, environ or .env",
		notInPod: "would put that file's values in the pod's spec for good; it needs no cluster: podtriage env --env-file FILE",
	}, {
		name: "pod-file", group: appFlags, value: fileName(&c.PodFile), choices: anyFile, route: reworked,
		usage: "the pod's JSON or YAML in `FILE`, to name and replay its probes",
	}, {
		name: "shell", group: shellFlags, value: repeated(&o.Shells), choices: anyFile,
		usage: "time the shell at `PATH`, not bash and sh; may be repeated",
	}, {
		name: "namespace", short: "n", group: lintFlags, value: text(&c.Lint.Namespace),
		usage: "the `NAMESPACE` of objects that name none, as in Helm's output",
	}, {
		name: "nodes", group: lintFlags, value: number(&c.Lint.Nodes, maxNodes),
		usage: "spread the pods over `N` nodes, if the input names none",
	}, {
		name: "list-links", group: lintFlags, value: toggle{&c.ListLinks},
		usage: "print the variables that a new pod in --namespace would get, not a report",
	}, {
		name: "help", short: "h", value: toggle{&c.Help}, route: local,
		usage: "show this help",
	}, {
		name: "version", value: toggle{&c.version},
		usage: "print the version",
	}}
}
