package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"podtriage/cmd/internal/input"
	"podtriage/cmd/internal/remote"
	"podtriage/cmd/internal/verdict"
	"podtriage/internal/manifest"
	"podtriage/internal/safetext"
)

// What podtriage does unless it is told otherwise.
const (
	usualRate    = 50 // attempts a second
	usualCount   = 300
	usualRun     = 35 * time.Second // the longest, that of probes
	usualTimeout = 10 * time.Second
)

// remoteCommand is a command of podtriage that measures. We know its flags so that a typo is
// refused here, and does not cost a container that cannot be removed.
type remoteCommand struct {
	name     string // empty for the default run
	flags    string
	operands operands
	readsApp bool
	watch    remote.Watch
}

type operands int

const (
	noOperands operands = iota
	anyTargets
	anyNames
)

func remoteCommands() []remoteCommand {
	const (
		lookup  = " ipv4 ipv6 resolv-conf dns-server"
		sample  = " duration count rate timeout share" + lookup
		connect = sample + " concurrency close closed-port"
		app     = " pid pod-file"
	)
	return []remoteCommand{
		// A default run may take a minute for probes of up to 30 s, and one that asks for them, five.
		{"", connect + app + " env-file shell", anyTargets, true, remote.Watch{Usual: 9500 * time.Millisecond, Longest: 65 * time.Second}},
		{"probes", app + " duration", noOperands, true, remote.Watch{Usual: usualRun, Longest: 5 * time.Minute}},
		{name: "env", flags: app + " env-file", readsApp: true},
		{name: "exec", flags: app + " env-file shell", readsApp: true},
		{name: "app", flags: app + " duration", readsApp: true},
		{name: "connect", flags: connect, operands: anyTargets},
		{name: "dns", flags: sample, operands: anyNames},
		{name: "http", flags: lookup + app + " count timeout", operands: anyTargets},
		{name: "node", flags: connect, operands: anyTargets},
	}
}

func findRemoteCommand(name string) (remoteCommand, bool) {
	all := remoteCommands()
	at := slices.IndexFunc(all, func(c remoteCommand) bool { return c.name == name })
	return all[max(at, 0)], at >= 0
}

func (c remoteCommand) takes(flag string) bool { return slices.Contains(strings.Fields(c.flags), flag) }

// passed is what follows "--", less the flags that act on this machine.
type passed struct {
	command  remoteCommand
	operands []string
	flags    []passedFlag
	podFile  string

	duration, timeout time.Duration
	count, pid, share int
	rate              float64
}

type passedFlag struct{ name, value string }

func (f passedFlag) outOfRange() bool {
	number, err := strconv.ParseFloat(f.value, 64)
	switch f.name {
	case "rate":
		return err != nil || math.IsNaN(number) || number < 0
	case "duration", "timeout":
		wait, _ := time.ParseDuration(f.value)
		return wait <= 0
	case "count", "concurrency", "closed-port", "pid", "share":
		return err != nil || number < 1 || number > math.MaxInt32
	case "close":
		return f.value != "half-open" && f.value != "normal"
	}
	return false
}

func (p *passed) empty() bool { return p.command.name == "" && len(p.operands)+len(p.flags) == 0 }

func (p *passed) has(flag string) bool {
	return slices.ContainsFunc(p.flags, func(f passedFlag) bool { return f.name == flag })
}

func (c *call) parsePassed(args []string) error {
	p, flags := &c.passed, newFlagSet()
	flags.DurationVarP(&p.duration, "duration", "d", 0, "")
	flags.DurationVarP(&p.timeout, "timeout", "t", usualTimeout, "")
	flags.IntVarP(&p.count, "count", "c", usualCount, "")
	flags.IntVar(&p.pid, "pid", 0, "")
	flags.IntVar(&p.share, "share", 1, "")
	flags.Float64Var(&p.rate, "rate", usualRate, "")
	flags.StringVar(&p.podFile, "pod-file", "", "")
	flags.BoolP("ipv4", "4", false, "")
	flags.BoolP("ipv6", "6", false, "")
	flags.Int("concurrency", 0, "")
	flags.Uint16("closed-port", 0, "")
	for _, name := range []string{"close", "resolv-conf", "dns-server", "env-file", "shell"} {
		flags.String(name, "", "")
	}
	local := newFlagSet()
	c.addLocalFlags(local)
	flags.AddFlagSet(local)
	err := flags.ParseAll(args, func(flag *pflag.Flag, value string) error {
		if local.Lookup(flag.Name) == nil {
			p.flags = append(p.flags, passedFlag{flag.Name, value})
		}
		return flags.Set(flag.Name, value)
	})
	if err != nil {
		return fmt.Errorf("after --: %s; see podtriage --help", safetext.MaskText(err.Error()))
	}
	p.operands = flags.Args()
	if len(p.operands) > 0 && p.operands[0] == "podtriage" { // as one types it after kubectl debug
		p.operands = p.operands[1:]
	}
	p.command, _ = findRemoteCommand("")
	if len(p.operands) > 0 && p.operands[0] != "" {
		if named, found := findRemoteCommand(p.operands[0]); found {
			p.command, p.operands = named, p.operands[1:]
		}
	}
	return p.check()
}

func (p *passed) check() error {
	title := strings.TrimSpace("podtriage " + p.command.name)
	for _, flag := range p.flags {
		switch {
		case !p.command.takes(flag.name):
			return fmt.Errorf("--%s does not apply to %s; see %[2]s --help", flag.name, title)
		case flag.name == "env-file":
			return errors.New("--env-file would put that file's values in the pod's spec for good; it needs no cluster: podtriage env --env-file FILE")
		case flag.name == "resolv-conf":
			return errors.New("--resolv-conf names a file that the pod does not have; to ask another resolver, use --dns-server")
		case flag.outOfRange():
			return fmt.Errorf("bad --%s %q; see %s --help", flag.name, flag.value, title)
		}
	}
	for _, operand := range p.operands {
		_, _, isTarget := splitTarget(operand)
		switch {
		case p.command.operands == noOperands || strings.HasPrefix(operand, "-"):
			return fmt.Errorf("unexpected argument %q; see %s --help", safetext.MaskURL(operand), title)
		case p.command.operands != anyNames && !strings.Contains(operand, ":"):
			return fmt.Errorf("%q is neither a target nor a command that examines a pod; use HOST:PORT, an http(s) URL, "+
				"or env, exec, connect, dns, http, probes, app or node", safetext.MaskURL(operand))
		case p.command.operands != anyNames && !isTarget:
			return fmt.Errorf("bad target %q; use HOST:PORT, [IPV6]:PORT or an http(s) URL, with a port from 1 to 65535", safetext.MaskURL(operand))
		}
	}
	return nil
}

// onNodes makes node the command, unless the user has named one.
func (p *passed) onNodes() error {
	if p.command.name == "" {
		p.command, _ = findRemoteCommand("node")
	}
	if p.podFile != "" {
		return errors.New("--pod-file does not apply to a node")
	}
	return p.check()
}

// remoteArgs are podtriage's, for one of so many runs that share the rate and the caps.
func (c *call) remoteArgs(runs int) []string {
	p := &c.passed
	var args []string
	if p.command.name != "" {
		args = append(args, p.command.name)
	}
	args = append(args, p.operands...)
	for _, flag := range p.flags {
		if flag.name != "pod-file" && flag.name != "share" {
			args = append(args, "--"+flag.name+"="+flag.value)
		}
	}
	if share := runs * p.share; share > 1 && p.command.takes("share") {
		args = append(args, "--share="+strconv.Itoa(share))
	}
	if c.failOn != verdict.OnCritical {
		args = append(args, "--fail-on="+string(c.failOn))
	}
	return args
}

// longest bounds the time of one run, so that a container that never ends is given up.
func (p *passed) longest(runs int) time.Duration {
	share := float64(runs) * float64(p.share)
	const week = 7 * 24 * time.Hour // podtriage's own limit
	var seconds float64
	switch count := float64(p.count); {
	case p.duration > 0:
		seconds = p.duration.Seconds()
	case !p.has("count") && !p.has("rate") && !p.has("concurrency") && p.command.name != "dns":
		// A share of the usual sample takes no longer than the whole.
	case p.rate == 0 || p.command.name == "http" || p.has("concurrency"):
		seconds = count * max(p.timeout.Seconds(), share/cmp.Or(p.rate, usualRate)) // the server sets the pace
	default:
		seconds = count * share / min(p.rate, usualRate) // the API Service never gets more
	}
	return time.Duration(min(seconds+p.timeout.Seconds(), week.Seconds())*float64(time.Second)) + usualRun
}

// readPodFile is nil without --pod-file.
func (p *passed) readPodFile(ctx context.Context) (*manifest.Pod, error) {
	if p.podFile == "" {
		return nil, nil
	}
	data, err := input.Read(ctx, p.podFile, manifest.MaxObjectBytes)
	if err != nil {
		return nil, err
	}
	pod, err := manifest.ParsePod(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", input.Name(p.podFile), err)
	}
	return pod, nil
}
