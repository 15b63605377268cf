package connect

import (
	"fmt"
	"math"
	"time"

	"podtriage/checks/internal/shared/network"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

const (
	// heavyLoss is more than a SNAT race or a working link loses, and about what one dead endpoint in eight does.
	heavyLoss = 0.12
	// nearlyAll leaves room for the few connects that slip through a fault.
	nearlyAll = 0.9
	// patternMinimum is the fewest bad connects in which a pattern can be seen.
	patternMinimum = 5
	// minExpectedLosses is how many losses a comparison target must be expected to have before having none is
	// significant at 95%.
	minExpectedLosses = 3
)

// comparison is whether another target lost connects too.
type comparison int

const (
	inconclusive comparison = iota
	spared
	suffers
)

// clues is what a run shows about the cause of one target's trouble.
type clues struct {
	*sampledTarget
	bad int // attempts that were not clean

	cliff    bool // clean at first, then nearly all bad
	inRuns   bool // bad ones follow each other more than chance allows
	constant bool // nearly all bad from the start
	// scattered is none of those, in a sample that could have shown them.
	scattered bool

	ofControl, ofClosed comparison
}

func gatherClues(c *sampledTarget) *clues {
	k := &clues{sampledTarget: c, bad: c.Attempts - c.Clean}
	if k.bad >= patternMinimum {
		afterFirst := c.Attempts - c.FirstTrouble + 1
		solid := float64(k.bad) >= nearlyAll*float64(afterFirst)
		k.cliff = solid && c.FirstTrouble > patternMinimum
		k.constant = solid && !k.cliff
		// Independent losses with share p come in runs of 1/(1-p) on average.
		k.inRuns = !solid && float64(k.bad)*(1-c.share(k.bad)) >= 2*float64(c.TroubleRuns)
		k.scattered = !solid && !k.inRuns
	}
	if t := c.control; t != nil && t.Connected() > 0 && !t.Redirected() {
		k.ofControl = k.compare(t.Retransmitted()+t.TimedOut, t.Attempts)
	}
	if t := c.closed; c.closedPortIsComparable() {
		k.ofClosed = k.compare(t.Loss.RefusedLate+t.TimedOut, t.Attempts)
	}
	return k
}

func (k *clues) compare(lost, attempts int) comparison {
	due := k.share(k.bad) * float64(attempts)
	switch {
	case due >= minExpectedLosses && float64(lost) <= due/10:
		return spared
	case lost > 0 && float64(lost) >= due/4:
		return suffers
	}
	return inconclusive
}

// comparisonNotes set the other measurements of the run beside this target's.
func (c *sampledTarget) comparisonNotes() []string {
	var notes []string
	note := func(who string, lost, attempts int) {
		count := "none"
		if lost > 0 {
			count = human.Count(lost)
		}
		notes = append(notes, fmt.Sprintf("%s lost %s in %s.", who, count, human.Count(attempts)))
	}
	if t := c.control; t != nil && t.Connected() > 0 && !t.Redirected() {
		note("The API Service", t.Retransmitted()+t.TimedOut, t.Attempts)
	}
	switch t := c.closed; {
	case t == nil:
	case c.closedPortIsComparable():
		note("The closed port "+t.Address, t.Loss.RefusedLate+t.TimedOut, t.Attempts)
	case t.Refused > 0:
		notes = append(notes, "The closed port "+t.Address+" is refused by a filter or by this node, and not by the server's host, "+
			"so it tells nothing. For a Service, connect to an endpoint's own address.")
	case t.Done && t.Connected() == 0:
		notes = append(notes, "The closed port "+t.Address+" is filtered and never refused, so it tells nothing.")
	}
	return notes
}

// conntrack is the node's connection tracker, if this run could read it.
func (k *clues) conntrack() *record.Conntrack {
	if node := k.snapshot.Node; node != nil && node.Conntrack != nil && node.Conntrack.Unread == "" {
		return node.Conntrack
	}
	return nil
}

// insertFailed is the rise of the node's insert_failed, or 0 if that dropped no packet.
func (k *clues) insertFailed() int {
	if conntrack := k.conntrack(); conntrack != nil && network.InsertFailureStatus(k.snapshot.Node).AtLeast(report.Warning) {
		return conntrack.InsertFailed
	}
	return 0
}

// allSNATFullyRandom is true only if every rule was read.
func (k *clues) allSNATFullyRandom() bool {
	node := k.snapshot.Node
	return node != nil && node.SNAT != nil && len(node.SNAT.Unread) == 0 && node.SNAT.NotFullyRandom == 0
}

// overflows counts what the target's own accept queue turned away, if it listens here.
func (k *clues) overflows() (overflows, backlog int) {
	vitals := k.snapshot.Vitals
	if vitals == nil || vitals.Sockets == nil || !k.isLocal() {
		return 0, 0
	}
	for _, listener := range vitals.Sockets.Listeners {
		at := addrPortOf(listener.Address)
		if at.Port() == k.address.Port() && (at.Addr().IsUnspecified() || at.Addr() == k.address.Addr()) {
			overflows += int(listener.Overflows + listener.OwnOverflows)
			backlog = listener.Backlog
		}
	}
	return overflows, backlog
}

// stallsEndTogether reports whether two stalled connects, sent apart, were released at once.
func (k *clues) stallsEndTogether() bool {
	// together is less than the default 20 ms between two sends.
	const together = 5 * time.Millisecond
	// apart is more than the 32 ms to which the kernel rounds the timers of lost replies.
	const apart = 100 * time.Millisecond
	var first record.SlowConnect
	end := func(s record.SlowConnect) time.Time {
		return s.At.Add(time.Duration(s.DurationMS * float64(time.Millisecond)))
	}
	for _, slow := range k.Slow {
		switch {
		case slow.Outcome != record.ConnectStalled:
		case end(slow).Sub(end(first)).Abs() > together:
			first = slow
		case slow.At.Sub(first.At).Abs() > apart:
			return true
		}
	}
	return false
}

// stallsOnTheSecond reports whether most stalls lasted just over a whole number of seconds.
func (k *clues) stallsOnTheSecond() bool {
	const justOverMS = 300
	balance := 0
	for _, slow := range k.Slow {
		switch {
		case slow.Outcome != record.ConnectStalled:
		case math.Mod(slow.DurationMS, 1000) < justOverMS:
			balance++
		default:
			balance--
		}
	}
	return balance > 0
}
