package connect

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/shared/id"
	"podtriage/checks/internal/shared/network"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

func evaluateSYNLoss(s *record.Snapshot) []report.Result {
	if s.Connect != nil || !s.Finished(record.SensorConnect) || s.Request.Named(record.SensorNode) {
		return eachTarget(judgeSYNLoss)(s)
	}
	return []report.Result{{
		Subject: "no target", Status: report.Skipped, Summary: "Nothing was sent: name a HOST:PORT to time connects to it",
	}}
}

func judgeSYNLoss(c *sampledTarget) *report.Result {
	var r *report.Result
	switch {
	case c.Retransmitted() > 0:
		r = c.lossFound()
	case c.Connected() == 0:
		r = c.nothingConnected()
	default:
		r = c.noLossSeen()
	}
	r.Figures = c.lossFigures()
	r.Evidence = append(r.Evidence, c.sampleNotes()...)
	return r
}

func (c *sampledTarget) lossFound() *report.Result {
	what := "a retransmitted SYN"
	if c.Loss.SYNs == 0 {
		what = "a lost SYN-ACK to be sent again"
	}
	low, high := network.LossBounds(c.Retransmitted(), c.Attempts)
	ranked := rankLossSuspects(c)
	r := &report.Result{
		Status:   c.severity(c.Retransmitted()),
		Summary:  c.ofAttempts(c.Retransmitted()) + " waited 1 s or more for " + what,
		Suspects: ranked.suspects(c.snapshot),
		Fix:      c.lossFix(ranked),
		Evidence: []string{
			c.gapNote(),
			fmt.Sprintf("The true rate is %s to %s, with 95%% confidence.", human.Percent(low), human.Percent(high)),
			c.percentileNote(),
		},
	}
	r.Evidence = slices.Concat(r.Evidence, c.comparisonNotes(), ranked.tooCloseNote())
	if c.Cap != "" {
		r.Fix += advice.Step(c.snapshot, "\nFor a full sample", c.fullSample())
	}
	return r
}

func (c *sampledTarget) lossFix(ranked ranking) string {
	const first = "Confirm a suspect before you change anything: a gap proves a lost packet, not its cause."
	if !ranked.names(causeSNAT) {
		return first
	}
	return first + " The SNAT race is only a suspect until the node's insert_failed rises with the loss; " +
		"its remedy is fully random SNAT ports (--random-fully), or no SNAT on the node."
}

func (c *sampledTarget) nothingConnected() *report.Result {
	r := &report.Result{Status: report.Unknown}
	switch {
	case c.Error != "":
		r.Summary = "Not examined: " + c.Error
		r.Unexamined = !c.isControl()
		r.Fix = advice.Step(c.snapshot, "Repair that, then connect again", c.connectAgain())
		if c.Address == "" && !c.isControl() {
			r.Fix = advice.Step(c.snapshot, "See what the resolver answers, or give an IP address", advice.Here.Run("dns", c.hostName()))
		}
	case !c.Done:
		r.Summary = "No connect has completed yet"
	case !c.isControl():
		r.Summary = "No connect completed, so loss could not be measured"
		r.Fix = "Repair what " + id.ConnectFailures + advice.Step(c.snapshot, " shows, then connect again", c.connectAgain())
		if live := c.liveAddresses(); len(live) > 0 {
			r.Fix = advice.Step(c.snapshot, "Connect to an address that answers", advice.Here.Run("connect", live[0]))
		}
	case len(c.snapshot.Request.Targets) > 0:
		r.Status = report.Skipped
		r.Summary = "The API Service does not answer this pod, so there is nothing to compare your targets with"
	default:
		r.Summary = "The API Service does not answer this pod, so loss could not be measured"
		r.Fix = advice.Step(c.snapshot, "Name something that the app connects to", advice.Here.Run("connect", "HOST:PORT"))
	}
	return r
}

func (c *sampledTarget) noLossSeen() *report.Result {
	_, bound := network.LossBounds(0, c.Connected())
	seen := fmt.Sprintf("0 of %s waited for a retransmit", human.Plural(c.Connected(), "connect"))
	if c.isControl() {
		seen = fmt.Sprintf("0 of %s to the API Service waited for a retransmit", human.Plural(c.Connected(), "connect"))
	}
	r := &report.Result{Status: report.Unknown, Evidence: []string{c.percentileNote()}}
	switch {
	case c.intercepted():
		r.Summary = "A proxy answered the connects, so loss on the way to the target could not be measured"
		r.Fix = advice.Step(c.snapshot, "Connect from the node, past the proxy", c.connectFromNode())
	case c.TimedOut > 0:
		r.Summary = fmt.Sprintf("%s, but %s timed out, which may be loss too", seen, human.Count(c.TimedOut))
		r.Fix = advice.Step(c.snapshot, "Wait longer for each", c.connectAgain("--timeout", c.longerTimeout()))
	case !c.sampleIsComplete():
		r.Summary = seen + " so far"
	case bound >= network.TolerableLoss:
		r.Summary = fmt.Sprintf("%s: too few to rule out 1%%, as loss could be up to %s", seen, human.Percent(bound))
		r.Fix = advice.Step(c.snapshot, "Take a full sample", c.fullSample())
	case c.Done && c.InFlight > 0:
		r.Summary = fmt.Sprintf("%s, but the run ended with %s unanswered", seen, human.Count(c.InFlight))
		r.Fix = advice.Step(c.snapshot, "Take a full sample", c.fullSample())
	default:
		r.Status = report.OK
		r.Summary = seen + ": the loss of SYNs is under " + network.RoundedUpPercent(bound)
	}
	return r
}

// longerTimeout at least reaches the retransmit at 7 s, which both schedules have.
func (c *sampledTarget) longerTimeout() string {
	const pastSevenS = 8
	return fmt.Sprintf("%.0fs", max(pastSevenS, 2*c.snapshot.Connect.TimeoutMS/1000))
}

func (c *sampledTarget) fullSample() advice.Run {
	return c.connectAgain("-c", strconv.Itoa(fullConnectSample))
}

func (c *sampledTarget) lossFigures() report.Figures {
	figures := report.Figures{
		"attempts": float64(c.Attempts), "connected": float64(c.Connected()), "retransmitted": float64(c.Retransmitted()),
		"syns_lost": float64(c.Loss.SYNs), "syn_acks_lost": float64(c.Loss.SYNACKs),
		"gap_1s": 0, "gap_2s": 0, "gap_3s": 0,
	}
	c.eachGap(func(seconds, connects int) { figures[fmt.Sprintf("gap_%ds", seconds)] = float64(connects) })
	if c.Connected() == 0 {
		return figures
	}
	_, high := network.LossBounds(c.Retransmitted(), c.Attempts)
	figures["loss_percent"] = 100 * c.share(c.Retransmitted())
	figures["loss_upper_percent"] = 100 * high
	figures["p50_ms"] = c.P50MS
	figures["p90_ms"] = c.P90MS
	figures["p99_ms"] = c.P99MS
	figures["max_ms"] = c.MaxMS
	return figures
}

// eachGap calls visit for each length of retransmit wait that occurred, with its number of connects.
func (c *sampledTarget) eachGap(visit func(seconds, connects int)) {
	schedule := c.snapshot.Connect.ScheduleMS
	for i, connects := range c.Loss.Gaps {
		if connects > 0 && i < len(schedule) {
			visit(int(math.Round(schedule[i]/1000)), connects)
		}
	}
}

func (c *sampledTarget) gapNote() string {
	var waits, lost []string
	c.eachGap(func(seconds, connects int) {
		waits = append(waits, fmt.Sprintf("%s waited %d s", human.Count(connects), seconds))
	})
	if c.Loss.SYNs > 0 {
		lost = append(lost, human.Plural(c.Loss.SYNs, "SYN"))
	}
	if c.Loss.SYNACKs > 0 {
		lost = append(lost, human.Plural(c.Loss.SYNACKs, "SYN-ACK"))
	}
	return fmt.Sprintf("Of those, %s. They lost %s in all.", human.List(waits), human.List(lost))
}

func (c *sampledTarget) percentileNote() string {
	return fmt.Sprintf("p50 %s, p90 %s, p99 %s, max %s.",
		human.Millis(c.P50MS), human.Millis(c.P90MS), human.Millis(c.P99MS), human.Millis(c.MaxMS))
}

// sampleNotes say what limited the sample or the method.
func (c *sampledTarget) sampleNotes() []string {
	var notes []string
	switch limit := human.Plural(c.Planned, "attempt"); c.Cap {
	case record.ConnectCapPublic:
		if c.isControl() && c.Scope != record.ConnectPublic {
			notes = append(notes, "On Azure the API Service gets only "+limit+", as each may hold one of the node's few ports "+
				"on the load balancer. -c lifts this cap.")
			break
		}
		notes = append(notes, "A public address gets only "+limit+", as each one holds a port on the NAT gateway, "+
			"which may have only 64, and many can look like a scan. -c lifts this cap.")
	case record.ConnectCapMySQL:
		notes = append(notes, "Port 3306 gets only "+limit+", as MySQL bans a host after 100 aborted handshakes "+
			"(max_connect_errors). -c lifts this cap.")
	}
	if len(c.OtherAddresses) > 0 {
		notes = append(notes, fmt.Sprintf("The sample is of %s, the first of the name's addresses.", c.Address))
	}
	if c.Loss.ByTiming > 0 {
		notes = append(notes, "This kernel or sandbox gives no TCP_INFO, so retransmits were inferred from timing alone.")
	} else if c.Loss.NoDirection > 0 {
		notes = append(notes, "Without TCP timestamps a lost SYN-ACK looks like a lost SYN, and is counted as one.")
	}
	if c.Error != "" && c.Connected() > 0 {
		notes = append(notes, "The sample ended early: "+c.Error+".")
	}
	return notes
}
