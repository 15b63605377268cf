package cli

import (
	"fmt"
	"io"
)

// WarnOfIdleFlags warns of flags that the command takes, but that have no effect with these arguments.
func (c *Call) WarnOfIdleFlags(w io.Writer) {
	for _, given := range c.given {
		if reason := c.whyIdle(given.flag); reason != "" {
			fmt.Fprintf(w, "podtriage: --%s has no effect %s\n", given.name, reason)
		}
	}
}

func (c *Call) whyIdle(f flag) string {
	const sending = attemptFlags | rateFlags | connectFlags | resolverFlags
	sendsOnlyToTargets := len(c.Command.targetSensors) > 0
	switch {
	case len(c.Operands) == 0 && (f.name == "closed-port" || sendsOnlyToTargets && f.group&sending != 0 && f.route != reworked):
		return "without a TARGET"
	case c.ListLinks && (f.name == "nodes" || f.group&(failFlags|textFlags) != 0):
		return "with --list-links, which prints no report"
	}
	return ""
}
