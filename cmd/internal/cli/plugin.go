package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"podtriage/cmd/internal/verdict"
	"podtriage/internal/traffic"
	"podtriage/probes/record"
)

// Upper bounds on what podtriage does unless it is told otherwise.
const (
	longestUsualRun     = 35 * time.Second // that of podtriage probes
	longestUsualTimeout = 10 * time.Second
)

// AddLocalFlags adds the flags that the plugin acts on itself, and so takes on either side of "--".
func (c *Call) AddLocalFlags(cmd *cobra.Command) {
	for _, f := range c.flags() {
		if f.route == local {
			f.addTo(cmd, cmd.Flags())
		}
	}
}

// ParsePassed reads what follows the plugin's "--". It makes the same checks as podtriage, since a mistake found only
// in the pod leaves a debug container that cannot be removed.
func (c *Call) ParsePassed(args []string) error {
	c.forPod = true
	c.hasAPIService = true
	c.hasPodSpec = true
	words, err := c.parseFlags(args)
	if err != nil || c.Help || c.Completed {
		return err
	}
	if len(words) > 0 && words[0] == "podtriage" { // as one types it after kubectl debug
		words = words[1:]
	}
	if err := c.chooseCommand(words); err != nil {
		return err
	}
	if !c.Command.measures {
		return fmt.Errorf("%q is neither a target nor a command that examines a pod; use HOST:PORT, an http(s) URL, or %s",
			c.Command.Name, MeasuringCommands())
	}
	if err := c.check(); err != nil {
		return err
	}
	return c.checkPassable()
}

func (c *Call) checkPassable() error {
	for _, given := range c.given {
		if given.notInPod != "" {
			return fmt.Errorf("--%s %s", given.name, given.notInPod)
		}
	}
	for _, operand := range c.Operands {
		if strings.HasPrefix(operand, "-") { // podtriage would take it for a flag
			return c.unexpectedOperand(operand)
		}
	}
	return nil
}

// MoveToNode makes node the command, unless the user has named one, and checks the call again.
func (c *Call) MoveToNode() error {
	if c.PodFile != "" {
		return errors.New("--pod-file does not apply to a node")
	}
	if c.Command.Name == "" {
		c.Command, _ = FindCommand("node")
	}
	c.hasPodSpec = false
	return c.check()
}

// MeasuringCommands lists, as prose, the commands that the plugin can run in a pod.
func MeasuringCommands() string {
	var names []string
	for _, cmd := range Commands() {
		if cmd.measures {
			names = append(names, cmd.Name)
		}
	}
	last := len(names) - 1
	return strings.Join(names[:last], ", ") + " or " + names[last]
}

// PassesNothing reports whether the call has no argument for a podtriage in a pod.
func (c *Call) PassesNothing() bool {
	isPassed := func(given givenFlag) bool { return given.route != local }
	return c.Command.Name == "" && len(c.Operands) == 0 && !c.Options.Stacks && !slices.ContainsFunc(c.given, isPassed)
}

// SharesTraffic reports whether the command sends at a rate that a fleet must share.
func (c *Call) SharesTraffic() bool {
	o := c.Options
	fewRequests := slices.Contains(o.Sensors, record.SensorHTTP) && o.Count == 0 && o.Duration == 0
	return c.Command.flags&rateFlags != 0 && !fewRequests
}

// PodArgs gives the arguments for podtriage in a pod. runs is the number of pods that share the rate and the safety caps.
func (c *Call) PodArgs(runs int) []string {
	var args []string
	if c.Command.Name != "" {
		args = append(args, c.Command.Name)
	}
	args = append(args, c.Operands...)
	for _, given := range c.given {
		if given.route == toPod {
			args = append(args, "--"+given.name+"="+given.typed)
		}
	}
	if c.Options.Stacks {
		args = append(args, "--stacks")
	}
	if share := c.share(runs); share > 1 && c.SharesTraffic() {
		args = append(args, "--share="+strconv.Itoa(share))
	}
	if c.FailOn != verdict.OnCritical {
		args = append(args, "--fail-on="+string(c.FailOn))
	}
	return args
}

// CheckShare refuses a fleet whose runs would get a --share that podtriage does not take.
func (c *Call) CheckShare(runs int) error {
	if c.SharesTraffic() && c.share(runs) > maxShare {
		return fmt.Errorf("%d runs would share the rate, and %d is the most; lower --share", c.share(runs), maxShare)
	}
	return nil
}

func (c *Call) share(runs int) int { return runs * max(c.Options.Share, 1) }

// Longest is an upper bound on the time of a run, after which the plugin gives up on its container. runs is as for PodArgs.
func (c *Call) Longest(runs int) time.Duration {
	timeout := cmp.Or(c.Options.Timeout, longestUsualTimeout).Seconds()
	seconds := min(c.sendingSeconds(runs, timeout)+timeout, maxDuration.Seconds())
	return time.Duration(seconds*float64(time.Second)) + longestUsualRun
}

// sendingSeconds is an upper bound on the time spent sending, or 0 if that fits into a default run.
func (c *Call) sendingSeconds(runs int, timeout float64) float64 {
	o := c.Options
	share := float64(c.share(runs))
	count := float64(cmp.Or(o.Count, traffic.DefaultConnects))
	rate := cmp.Or(o.Rate, traffic.SafeRate)
	usualSample := o.Count == 0 && o.Rate == 0 && !o.Unpaced && o.Concurrency == 0
	namesURL := slices.ContainsFunc(c.Targets, func(t traffic.Target) bool { return t.URL != nil })
	serverSetsPace := o.Unpaced || o.Concurrency > 0 || slices.Contains(o.Sensors, record.SensorHTTP) || namesURL && o.Count > 0
	switch {
	case o.Duration > 0:
		return o.Duration.Seconds()
	case usualSample && !slices.Contains(o.Sensors, record.SensorDNS):
		return 0 // shared runs divide the count as well as the rate
	case serverSetsPace:
		return count * max(timeout, share/rate)
	}
	return count * share / min(rate, traffic.SafeRate) // the API Service never gets more than SafeRate
}
