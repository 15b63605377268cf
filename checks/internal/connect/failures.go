package connect

import (
	"fmt"
	"slices"

	"podtriage/checks/internal/advice"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

func judgeConnectFailures(c *sampledTarget) *report.Result {
	r := &report.Result{Figures: report.Figures{
		"attempts": float64(c.Attempts), "refused": float64(c.Refused), "timed_out": float64(c.TimedOut),
		"unreachable": float64(c.Unreachable), "no_ports": float64(c.NoPorts),
	}}
	switch {
	case c.Failed() == 0 && (c.Attempts == 0 || !c.sampleIsComplete() || c.intercepted()):
		return nil
	case c.Failed() == 0:
		r.Status = report.OK
		r.Summary = fmt.Sprintf("0 of %s failed", human.Plural(c.Attempts, "connect"))
	case c.isControl() && c.Connected() == 0 && c.NoPorts == 0:
		r.Status = report.Info
		r.Summary = "The API Service does not answer this pod: " + c.failureKinds()
		r.Evidence = []string{"A network policy often blocks it on purpose. This matters only if the app calls the API."}
	default:
		c.describeFailures(r)
	}
	c.weighOtherAddresses(r)
	return r
}

func (c *sampledTarget) describeFailures(r *report.Result) {
	r.Status = c.severity(c.Failed())
	r.Summary = c.ofAttempts(c.Failed()) + " failed: " + c.failureKinds()
	if c.Connected() == 0 {
		r.Status = report.Critical
		r.Summary = "No connect succeeded: " + c.failureKinds()
	}
	if c.GaveUp {
		r.Evidence = append(r.Evidence, "Stopped early, as the target only failed.")
	}
	if c.GaveUp && c.Abandoned > 0 {
		r.Evidence = append(r.Evidence, human.Count(c.Abandoned)+" more had been sent by then, and were not waited for.")
	}
	if c.Address != c.Target {
		r.Evidence = append(r.Evidence, "The address was "+c.Address+".")
	}
	ranked := rankFailureSuspects(c)
	r.Suspects = ranked.suspects(c.snapshot)
	if c.Retransmitted() == 0 { // otherwise connect.syn-loss has said it
		r.Evidence = append(append(r.Evidence, c.comparisonNotes()...), ranked.tooCloseNote()...)
	}
	r.Fix = c.failureFix()
	switch {
	case c.NoPorts > 0:
		r.Cause = report.CausePorts
	case c.TimedOut == c.Failed() && c.Retransmitted() > 0: // the same loss, only for longer
		r.Cause = report.CauseSYNLoss
	}
}

func (c *sampledTarget) failureKinds() string {
	var kinds []string
	note := func(n int, what string) {
		if n > 0 {
			kinds = append(kinds, human.Count(n)+" "+what)
		}
	}
	note(c.Refused, "refused")
	note(c.TimedOut, "timed out after "+human.Millis(c.snapshot.Connect.TimeoutMS))
	note(c.Unreachable, "unreachable ("+c.UnreachableCause+")")
	note(c.NoPorts, "found no free local port")
	return human.List(kinds)
}

func (c *sampledTarget) failureFix() string {
	switch {
	case c.NoPorts > 0:
		return "This network namespace has used up its ports towards the target. Make the app reuse its " +
			advice.Step(c.snapshot, "connections, or widen net.ipv4.ip_local_port_range. See what holds them",
				advice.Here.Run(string(record.SensorApp)))
	case c.TimedOut > 0 && c.timesOutBeforeRetransmit():
		return advice.Step(c.snapshot, "With this timeout one lost SYN is a failure. The default tells the two apart", c.connectAgain())
	case c.Connected() > 0:
		return "Confirm a suspect before you change anything."
	case c.TimedOut == 0 && c.looksLikeService() && !c.hasNoRoute():
		return "A Service with no ready endpoint turns connects away: kube-proxy refuses them, and Cilium says \"no route to host\" " +
			advice.Step(c.snapshot, "or \"operation not permitted\". Check the port, and the endpoints",
				advice.EndpointsOf(c.address.Addr()))
	case c.Refused == c.Attempts:
		return "Check the port, that the server is up, and that it listens on this address."
	case c.Unreachable == c.Attempts && !c.hasNoRoute():
		return "Check that the host is up, and that no filter rejects this pod. " +
			"Under Cilium, a Service with no ready endpoint fails like this too."
	case c.Unreachable == c.Attempts:
		return "Check the address, and that this pod has a route to it in this address family (-4, -6)."
	}
	return "Check the address and the port, then what filters traffic on the way."
}

// timesOutBeforeRetransmit reports whether the timeout is so short that one lost SYN fails the connect.
func (c *sampledTarget) timesOutBeforeRetransmit() bool {
	const firstGapMS = 1100
	return c.snapshot.Connect.TimeoutMS < firstGapMS
}

// hasNoRoute reports whether this pod lacks a route, as opposed to being rejected by a host, a firewall or a
// Service.
func (c *sampledTarget) hasNoRoute() bool {
	turnedAway := []string{"no route to host", "operation not permitted", "permission denied"}
	return c.Unreachable > 0 && !slices.Contains(turnedAway, c.UnreachableCause)
}
