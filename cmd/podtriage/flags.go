package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"time"

	"github.com/spf13/pflag"
)

// Upper bounds that no real use reaches, so that a slip of the finger is caught.
const (
	maxCount       = 1_000_000_000
	maxRate        = 1_000_000
	maxConcurrency = 65_535
	maxPID         = 1 << 22
	maxDuration    = 7 * 24 * time.Hour
	maxTimeout     = 10 * time.Minute
)

// flagSet defines every flag. A word in back quotes names the value in help.
func (c *call) flagSet() *pflag.FlagSet {
	flags, o := pflag.NewFlagSet("podtriage", pflag.ContinueOnError), &c.options
	flags.SetOutput(io.Discard)
	flags.SortFlags = false

	flags.VarP(&c.output, "output", "o", "the `FORMAT`: auto (the live screen on a terminal, else text), tui, text, json, ndjson or prometheus")
	flags.Var(fileName(&c.save), "save", "also write the JSON report to `FILE`")
	flags.Var(&c.failOn, "fail-on", "exit with 1 from this `LEVEL` up: critical (default), warning, unknown or never")

	flags.VarP(duration(&o.Duration, maxDuration), "duration", "d", "watch or keep connecting for this `TIME`; lifts no safety cap")
	flags.VarP(number(&o.Count, maxCount), "count", "c", "`N` attempts per target; lifts the safety caps (connects: default 300)")
	flags.Var(parsed(c.setRate), "rate", "`N` attempts a second per target, 0 for unpaced (connects: default 50)")
	flags.Var(number(&o.Concurrency, maxConcurrency), "concurrency", "at most `N` connects in flight")
	flags.VarP(duration(&o.Timeout, maxTimeout), "timeout", "t", "the `TIME` to wait for each attempt")
	flags.Var(parsed(c.setClose), "close", "how to close, a `MODE` of half-open (default; the server's program sees nothing) or normal")
	flags.Var(number(&o.ClosedPort, math.MaxUint16), "closed-port", "also try this closed `PORT` on each target's host, to tell a full accept queue from path loss")
	flags.Var(number(&o.Share, maxConcurrency), "share", "`N` runs share the rate and the safety caps, as in a fleet")
	flags.BoolVarP(&c.ipv4, "ipv4", "4", false, "use IPv4 only")
	flags.BoolVarP(&c.ipv6, "ipv6", "6", false, "use IPv6 only")
	flags.Var(fileName(&c.resolvConf), "resolv-conf", "resolver settings from `FILE`, not /etc/resolv.conf")
	flags.StringArrayVar(&o.DNSServers, "dns-server", nil, "ask the resolver at `ADDR` (IP or IP:PORT); may be repeated")

	flags.Var(number(&o.PID, maxPID), "pid", "the `PID` of the app's process, if the wrong one was picked")
	flags.Var(fileName(&c.envFile), "env-file", "a saved environment in `FILE`: env, env -0, export -p, environ or .env")
	flags.Var(fileName(&c.podFile), "pod-file", "the pod's JSON or YAML in `FILE`, to name and replay its probes")
	flags.StringArrayVar(&o.Shells, "shell", nil, "time the shell at `PATH`, not bash and sh; may be repeated")

	flags.StringVarP(&c.lint.Namespace, "namespace", "n", "", "the `NAMESPACE` of objects that name none, as in Helm's output")
	flags.Var(number(&c.lint.Nodes, maxConcurrency), "nodes", "spread the pods over `N` nodes, if the input names none")
	flags.BoolVar(&c.listLinks, "list-links", false, "print the variables that a new pod in --namespace would get, not a report")

	flags.BoolVarP(&c.help, "help", "h", false, "show this help")
	flags.BoolVar(&c.version, "version", false, "print the version")
	return flags
}

// parsed is a flag whose error says what the right form is.
type parsed func(string) error

func (p parsed) Set(text string) error { return p(text) }
func (parsed) String() string          { return "" }
func (parsed) Type() string            { return "VALUE" }

func fileName(into *string) parsed {
	return func(text string) error {
		if *into = text; text == "" {
			return errors.New("name a file")
		}
		return nil
	}
}

func number(into *int, largest int) parsed {
	return func(text string) (err error) {
		if *into, err = strconv.Atoi(text); err != nil || *into < 1 || *into > largest {
			return fmt.Errorf("use a whole number from 1 to %d", largest)
		}
		return nil
	}
}

func duration(into *time.Duration, longest time.Duration) parsed {
	return func(text string) (err error) {
		if *into, err = time.ParseDuration(text); err != nil || *into < time.Millisecond || *into > longest {
			return fmt.Errorf("use a time with its unit, such as 500ms, 30s or 5m, up to %v", longest)
		}
		return nil
	}
}

func (c *call) setRate(text string) error {
	const slowest = 0.001
	rate, err := strconv.ParseFloat(text, 64)
	if inRange := rate == 0 || (rate >= slowest && rate <= maxRate); err != nil || !inRange {
		return fmt.Errorf("use attempts a second, up to %d, or 0 for unpaced", maxRate)
	}
	c.options.Rate, c.options.Unpaced = rate, rate == 0
	return nil
}

func (c *call) setClose(text string) error {
	if text != "half-open" && text != "normal" {
		return errors.New("use half-open or normal")
	}
	c.options.NormalClose = text == "normal"
	return nil
}
