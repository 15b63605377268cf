package probes

import (
	"slices"
	"time"

	"podtriage/internal/safetext"
	"podtriage/probes/internal/resolver"
)

func dnsConfigOf(c resolver.Config, options Options) DNSConfig {
	config := DNSConfig{
		Search: c.Search, Ndots: c.Ndots, TimeoutS: int(c.Timeout.Seconds()), Attempts: c.Attempts,
		Mode: dnsModeOf(c.Mode()), ClusterDomain: c.ClusterDomain(), ServersGiven: len(options.DNSServers) > 0,
	}
	if options.ResolvConf != nil {
		config.File = safetext.Escape(options.ResolvConf.Name)
	}
	for _, server := range c.Servers {
		config.Servers = append(config.Servers, safetext.Escape(server.String()))
	}
	return config
}

func dnsModeOf(mode resolver.Mode) DNSMode {
	switch mode {
	case resolver.Paired:
		return DNSPaired
	case resolver.OverTCP:
		return DNSTCP
	default:
		return DNSSerial
	}
}

// record also gives the share of the planned work that is done.
func (d *dnsRun) record(config DNSConfig) (*DNS, float64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	record, done := &DNS{Config: config}, 0.0
	for _, n := range d.names {
		name := n.record()
		record.Names = append(record.Names, name)
		lookups := 0
		for _, sample := range name.Samples {
			lookups += sample.Lookups
		}
		if n.done {
			done++
		} else if n.planned > 0 {
			done += max(float64(lookups)/float64(n.planned), d.plan.shareOfDuration())
		}
	}
	return record, done / float64(max(len(d.names), 1))
}

func (n *nameRun) record() DNSName {
	name := DNSName{Name: safetext.Escape(n.name), Outcome: DNSPending, Done: n.done}
	if len(n.walks) == 0 {
		return name
	}
	first := n.walks[0].Lookup
	name.Local, name.Outcome, name.Steps = first.Source != resolver.FromDNS, DNSOutcome(first.Outcome()), stepsOf(first)
	for _, addr := range first.Addrs[:min(len(first.Addrs), maxShownAddresses)] {
		name.Addresses = append(name.Addresses, safetext.Escape(addr.String()))
	}
	wasted, surely := wastedTime(first), time.Duration(0)
	for _, walk := range n.walks {
		name.LostInSteps += lostOnce(walk.Queries())
		if len(walk.Addrs) > 0 {
			wasted, surely = min(wasted, wastedTime(walk.Lookup)), max(surely, wastedTime(walk.Lookup)-walk.paused)
		}
	}
	name.WastedMS, name.PausedMS = millis(wasted), millis(max(wasted-surely, 0))
	for _, tally := range n.tallies {
		name.Samples = append(name.Samples, tally.record())
	}
	return name
}

func stepsOf(l *resolver.Lookup) []DNSStep {
	var steps []DNSStep
	queries := l.Queries()
	for i, step := range l.Steps {
		record := DNSStep{Name: step.Name, Outcome: DNSOutcome(step.Outcome), Queries: []DNSQuery{}}
		// A search list can lead to one name twice.
		again := slices.IndexFunc(l.Steps[i+1:], func(s resolver.Step) bool { return s.Name == step.Name })
		for _, q := range queries {
			if q.Name != step.Name || q.Sent.Before(step.Start) || (again >= 0 && !q.Sent.Before(l.Steps[i+1+again].Start)) {
				continue
			}
			query := DNSQuery{
				Type: q.Type.String(), Server: safetext.Escape(q.Server.String()), TCP: q.TCP, Resend: q.Resend,
				StartMS: millis(q.Sent.Sub(l.Steps[0].Start)), TookMS: millis(q.Took), Outcome: DNSOutcome(q.Outcome),
			}
			if q.Err != nil {
				query.Error = safetext.Escape(q.Err.Error())
			}
			record.Queries = append(record.Queries, query)
		}
		steps = append(steps, record)
	}
	return steps
}

// wastedTime leaves out our waits for replies that were lost once: those are loss, not the search path's cost.
func wastedTime(l *resolver.Lookup) (wasted time.Duration) {
	for _, step := range l.Steps {
		if !step.Outcome.Replied() {
			wasted += step.Took
		} else if step.Outcome != resolver.Answered {
			wasted += step.Reply
		}
	}
	return wasted
}

// lostOnce counts the lost queries whose server did reply about the same name.
func lostOnce(queries []resolver.Query) (lost int) {
	for _, q := range queries {
		if q.Outcome == resolver.Lost && slices.ContainsFunc(queries, func(other resolver.Query) bool {
			return other.Outcome.Replied() && other.Name == q.Name && other.Server == q.Server && other.TCP == q.TCP
		}) {
			lost++
		}
	}
	return lost
}
