package dns

import (
	"fmt"
	"math"
	"slices"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/shared/id"
	"podtriage/checks/internal/shared/network"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

const (
	// criticalDNSStalls keeps one or two unlucky packets from being critical.
	criticalDNSStalls = 3
	// significanceLevel is the highest probability of chance at which loss is blamed on paired A and AAAA queries.
	significanceLevel = 0.05
)

// dnsLoss is a name's samples at the servers that reply, summed up in four ways.
type dnsLoss struct {
	dnsName
	all, inUse, paired, serial record.DNSSample
}

func judgeDNSLoss(n dnsName) (report.Result, bool) {
	if n.Local {
		return report.Result{}, false
	}
	dead := slices.DeleteFunc(n.servers(), func(s record.DNSSample) bool { return !n.dead(s) })
	live := slices.DeleteFunc(slices.Clone(n.Samples), func(s record.DNSSample) bool {
		return slices.ContainsFunc(dead, func(d record.DNSSample) bool { return d.Server == s.Server })
	})
	l := dnsLoss{
		dnsName: n,
		all:     sumSamples(live, func(record.DNSSample) bool { return true }),
		inUse:   sumSamples(live, func(s record.DNSSample) bool { return !s.Standby }),
		paired:  sumSamples(live, func(s record.DNSSample) bool { return s.Mode == record.DNSPaired }),
		serial:  sumSamples(live, func(s record.DNSSample) bool { return s.Mode == record.DNSSerial }),
	}
	var result report.Result
	switch {
	case l.all.Stalled+n.LostInSteps > 0:
		result = l.lossy()
	case slices.ContainsFunc(n.snapshot.DNS.Names, func(other record.DNSName) bool { return !other.Done }):
		return report.Result{}, false
	case l.all.Lookups == 0:
		return report.Result{
			Status: report.Unknown, Summary: "Loss was not measured: no server replied in time",
			Fix: "Repair what " + id.DNSAnswer + advice.Step(n.snapshot, " reports, then run", n.rerun()),
		}, true
	case n.Redirected:
		result = l.proxied()
	default:
		result = l.clean()
	}
	result.Figures = report.Figures{
		"lookups": float64(l.all.Lookups), "stalled": float64(l.all.Stalled),
		"paired_lookups": float64(l.paired.Lookups), "paired_stalled": float64(l.paired.Stalled),
		"lost_replies": float64(l.all.Lost + n.LostInSteps), "stall_ms": float64(n.config.TimeoutS * 1000),
	}
	if l.inUse.Unfinished > 0 {
		result.Figures["unfinished"] = float64(l.inUse.Unfinished)
	}
	return result, true
}

func (l dnsLoss) lossy() report.Result {
	result := report.Result{
		Status: report.Warning, Evidence: l.byServer(),
		Summary: fmt.Sprintf("%s of %s (%s) lost a reply; each would stall the app for %d s", human.Count(l.all.Stalled),
			human.Plural(l.all.Lookups, "lookup"), human.Percent(float64(l.all.Stalled)/float64(max(l.all.Lookups, 1))), l.config.TimeoutS),
	}
	if l.all.Stalled == 0 {
		result.Summary = fmt.Sprintf("Replies were lost on the way down the search list; each would stall the app for %d s",
			l.config.TimeoutS)
	}
	if l.LostInSteps > 0 {
		result.Evidence = append(result.Evidence,
			fmt.Sprintf("Apart from the sample, %d went missing on the way down the search list.", l.LostInSteps))
	}
	if l.inUse.Stalled >= criticalDNSStalls && float64(l.inUse.Stalled) >= network.TolerableLoss*float64(l.inUse.Lookups) {
		result.Status = report.Critical
	}
	if len(l.Steps) > 1 {
		result.Evidence = append(result.Evidence,
			fmt.Sprintf("The app runs this risk %d times for each lookup: once for each name of the search path.", len(l.Steps)))
	}
	muslStallMS := float64(l.config.TimeoutS*1000) / float64(max(l.config.Attempts, 1))
	result.Evidence = append(result.Evidence,
		"That stall is glibc's and Go's. musl (Alpine) asks again after "+human.Millis(muslStallMS)+".")
	l.explain(&result)
	return result
}

// explain adds what the pattern of the losses points to, and its fix.
func (l dnsLoss) explain(result *report.Result) {
	onlyPairs := l.paired.Stalled > 0 && l.serial.Stalled == 0 && l.serial.Lookups > 0
	// The chance that loss which ignores pairing would have spared every serial lookup.
	chance := math.Pow(float64(l.paired.Lookups)/float64(max(l.all.Lookups, 1)), float64(l.paired.Stalled))
	switch {
	case l.all.AAAAReplies == 0 && l.all.AAAALost == l.all.Lost && l.all.Lost >= criticalDNSStalls:
		result.Evidence = append(result.Evidence, "Every AAAA query went unanswered, and no A query.")
		result.Fix = "Repair the server or firewall that drops AAAA queries. Until then, glibc 2.36 and later can leave them out:" +
			l.optionFix("no-aaaa", "")
	case onlyPairs && chance < significanceLevel, l.nearlyOnlyPairs():
		which := "Only"
		if !onlyPairs {
			which = "Nearly only"
		}
		result.Evidence = append(result.Evidence, which+" lookups that sent A and AAAA together from one socket lost a reply. "+
			"That points to the conntrack race on the node, or to a resolver that takes one query of a pair; it proves neither.")
		result.Fix = "Have glibc send one query at a time (musl ignores this option):" + l.optionFix("single-request-reopen", "") +
			advice.Step(l.snapshot, "\nNodeLocal DNSCache avoids the race for every image. "+
				"If it is the race, insert_failed rises on the node meanwhile",
				advice.OnNodeAsAdmin.Run("node"))
		if l.config.Mode == record.DNSSerial {
			result.Status = report.Info
			result.Summary = fmt.Sprintf("%s of %s lost a reply, but resolv.conf keeps glibc from sending pairs",
				human.Count(l.paired.Stalled), human.Plural(l.paired.Lookups, "paired lookup"))
			result.Fix = "Only an image with musl, which ignores single-request, still stalls. " +
				"NodeLocal DNSCache avoids the race for it too."
		}
	default:
		if onlyPairs {
			const tooFew = "Only paired lookups lost a reply, but too few to tell the conntrack race from plain loss. A larger sample can"
			result.Evidence = append(result.Evidence, advice.StepLines(l.snapshot, tooFew, l.rerun("-c", "2000"))...)
		} else if l.serial.Stalled > 0 && l.paired.Lookups > 0 {
			result.Evidence = append(result.Evidence,
				"Queries sent one at a time were lost too, so the race between A and AAAA does not explain it.")
		}
		result.Fix = "Find what drops the packets: an overloaded or restarting resolver, a rate limit, or the path to it. " +
			l.serverAdvice()
		if l.config.TimeoutS > 1 {
			result.Fix += "\nWith glibc, a shorter timeout option makes each loss cheaper meanwhile. Leave it alone with musl (Alpine): " +
				"there it covers all attempts together, so a slow answer would become a failure."
		}
	}
}

// nearlyOnlyPairs reports whether paired lookups lost far more than serial ones, so that one stray loss does not
// hide the race. It is false if resolv.conf makes the app send no pairs.
func (l dnsLoss) nearlyOnlyPairs() bool {
	const times = 10
	return l.serial.Stalled > 0 && l.paired.Stalled >= times*l.serial.Stalled && l.config.Mode != record.DNSSerial
}

func (l dnsLoss) byServer() []string {
	var lines []string
	for _, server := range l.servers() {
		if l.dead(server) || server.Lookups == 0 {
			continue
		}
		var parts []string
		for _, s := range l.Samples {
			if s.Server == server.Server {
				parts = append(parts, fmt.Sprintf("%s of %s %s", human.Count(s.Stalled), human.Count(s.Lookups), s.Mode))
			}
		}
		name := dnsServerName(server.Server)
		if server.Standby {
			name += " (a spare)"
		}
		lines = append(lines, fmt.Sprintf("%s: %s lookups lost a reply. Replies took %s, at most %s.",
			name, human.List(parts), human.Millis(server.MedianMS), human.Millis(server.MaxMS)))
	}
	return lines
}

func (l dnsLoss) proxied() report.Result {
	absolute := l.Name
	if len(l.Steps) > 0 {
		absolute = l.Steps[len(l.Steps)-1].Name
	}
	server := dnsServerName(l.inUse.Server)
	return report.Result{
		Status: report.Unknown, Evidence: l.byServer(),
		Summary: "A proxy in the pod answered the queries, so loss on the way to " + server + " could not be measured",
		Fix:     advice.Step(l.snapshot, "Ask from the node, past the proxy", advice.OnNode.Run("dns", absolute, "--dns-server", server)),
	}
}

func (l dnsLoss) clean() report.Result {
	result := report.Result{Status: report.OK, Evidence: l.byServer()}
	pool := l.smallestCleanSample()
	_, bound := network.LossBounds(0, pool.Replies)
	result.Summary = fmt.Sprintf("0 of %s queries to %s went unanswered: ", human.Count(pool.Replies), dnsServerName(pool.Server))
	if pool.Replies > l.inUse.Replies {
		result.Evidence = append(result.Evidence,
			fmt.Sprintf("%s of those queries were for this name, the rest for the run's other names.", human.Count(l.inUse.Replies)))
	}
	if bound < network.TolerableLoss && l.inUse.Unfinished == 0 {
		result.Summary += "loss is under 1%"
		return result
	}
	result.Status = report.Unknown
	result.Fix = advice.Step(l.snapshot, "Take a full sample", l.rerun("-c", "300"))
	if l.inUse.Unfinished > 0 {
		result.Summary = fmt.Sprintf("No reply is known to be lost, but %s could not be sent or awaited to the end",
			human.Plural(l.inUse.Unfinished, "lookup"))
		return result
	}
	result.Summary += "too few to rule out 1% loss"
	result.Evidence = append(result.Evidence, fmt.Sprintf("This sample puts the loss under %s.", network.RoundedUpPercent(bound)))
	if l.inUse.Capped {
		result.Evidence = append(result.Evidence, "The server has a public address, so it gets a small sample unless -c asks for more.")
	}
	return result
}

// smallestCleanSample finds the server in use with the fewest replies. All names take the same path to a server,
// so their replies count together unless one lost any.
func (l dnsLoss) smallestCleanSample() record.DNSSample {
	weakest := record.DNSSample{Server: l.all.Server}
	found := false
	for _, own := range l.servers() {
		if own.Standby || l.dead(own) {
			continue
		}
		var samples []record.DNSSample
		for _, name := range l.snapshot.DNS.Names {
			samples = append(samples, name.Samples...)
		}
		pool := sumSamples(samples, func(s record.DNSSample) bool { return s.Server == own.Server })
		if pool.Lost > 0 {
			pool = own
		}
		if !found || pool.Replies < weakest.Replies {
			weakest, found = pool, true
		}
	}
	return weakest
}
