package checks

import (
	"fmt"

	"podtriage/internal/human"
	"podtriage/probes/record"
)

func connectFailuresCheck() Check {
	return Check{
		ID: "connect.failures", Title: "Connects that fail", Subject: connectSubject,
		Doc: "A connect can be refused, time out, find no route, or find no free local port. When all of them " +
			"fail, nothing listens or something blocks the way. When a steady share fails, a Service probably " +
			"still sends to a dead endpoint.\n\n" +
			"podtriage stops after 20 failures with no success. A policy may well keep a pod from the API " +
			"Service, so a control that never answers is no alarm.\n\n" +
			"A name's first address gets the sample, and up to seven more get three connects each.",
		Verdicts: "Critical: every attempt failed, or three or more that are at least 1% of the attempts. " +
			"Warning: any failure, or a dead address among a name's others. Info: the API Service never answered, " +
			"or the server answers in the other address family alone. Ok otherwise.",
		Figures: []FigureDoc{
			{"attempts", "connects that ended"},
			{"refused", "answered with a reset"},
			{"timed_out", "not answered within the timeout"},
			{"unreachable", "no route, or rejected on the way"},
			{"no_ports", "not sent, for lack of a free local port"},
		},
		evaluate: eachConnectCase(judgeConnectFailures),
	}
}

func judgeConnectFailures(c *connectCase) *Result {
	r := &Result{Figures: Figures{
		"attempts": float64(c.Attempts), "refused": float64(c.Refused), "timed_out": float64(c.TimedOut),
		"unreachable": float64(c.Unreachable), "no_ports": float64(c.NoPorts),
	}}
	switch {
	case c.Failed() == 0 && (c.Attempts == 0 || !c.settled() || c.intercepted()):
		return nil
	case c.Failed() == 0:
		r.Status, r.Summary = OK, fmt.Sprintf("0 of %s failed", human.Plural(c.Attempts, "connect"))
	case c.isControl() && c.Connected() == 0 && c.NoPorts == 0:
		r.Status, r.Summary = Info, "The API Service does not answer this pod: "+c.failureKinds()
		r.Evidence = []string{"A network policy often blocks it on purpose. This matters only if the app calls the API."}
	default:
		c.describeFailures(r)
	}
	c.weighOtherAddresses(r)
	return r
}

func (c *connectCase) describeFailures(r *Result) {
	r.Status, r.Summary = c.severity(c.Failed()), c.ofAttempts(c.Failed())+" failed: "+c.failureKinds()
	if c.Connected() == 0 {
		r.Status, r.Summary = Critical, "No connect succeeded: "+c.failureKinds()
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
	r.Suspects = ranked.suspects()
	if c.Retransmitted() == 0 { // otherwise connect.syn-loss has said it
		r.Evidence = append(append(r.Evidence, c.comparisonNotes()...), ranked.doubt()...)
	}
	r.Fix = c.failureFix()
}

func (c *connectCase) failureKinds() string {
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

func (c *connectCase) failureFix() string {
	switch {
	case c.NoPorts > 0:
		return "This network namespace has used up its ports towards the target. Make the app reuse its " +
			"connections, or widen net.ipv4.ip_local_port_range. See what holds them:" +
			commandLine(rerunCommand(c.snapshot, string(record.ProbeVitals)))
	case c.TimedOut > 0 && c.timeoutHidesGaps():
		return "With this timeout one lost SYN is a failure. The default tells the two apart:" + commandLine(c.connectAgain())
	case c.Connected() > 0:
		return "Confirm a suspect before you change anything."
	case c.Refused == c.Attempts:
		return "Check the port, that the server is up, and that it listens on this address."
	case c.Unreachable == c.Attempts:
		return "Check the address, and that this pod has a route to it in this address family (-4, -6)."
	}
	return "Check the address and the port, then what filters traffic on the way."
}

// timeoutHidesGaps reports whether the timeout ends before the first retransmit can be answered.
func (c *connectCase) timeoutHidesGaps() bool {
	const firstGapMS = 1100
	return c.snapshot.Connect.TimeoutMS < firstGapMS
}
