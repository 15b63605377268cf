package dns

import (
	"slices"
	"time"

	"podtriage/internal/safetext"
	"podtriage/probes/internal/run"
	"podtriage/probes/internal/shared/resolver"
	"podtriage/probes/record"
)

func configOf(c resolver.Config, options run.Options) record.DNSConfig {
	config := record.DNSConfig{
		Search: c.Search, Ndots: c.Ndots, TimeoutS: int(c.Timeout.Seconds()), Attempts: c.Attempts,
		Mode: modeOf(c.Mode()), ClusterDomain: c.ClusterDomain(), ServersGiven: len(options.DNSServers) > 0,
	}
	if options.ResolvConf != nil {
		config.File = safetext.Escape(options.ResolvConf.Name)
	}
	for _, server := range c.Servers {
		config.Servers = append(config.Servers, safetext.Escape(server.String()))
	}
	return config
}

func modeOf(mode resolver.Mode) record.DNSMode {
	switch mode {
	case resolver.Paired:
		return record.DNSPaired
	case resolver.OverTCP:
		return record.DNSTCP
	default:
		return record.DNSSerial
	}
}

// record returns the results so far, and the share of the planned work that is done.
func (d *session) record(config record.DNSConfig) (*record.DNS, float64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	result, done := &record.DNS{Config: config}, 0.0
	for _, n := range d.names {
		name := n.record()
		result.Names = append(result.Names, name)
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
	return result, done / float64(max(len(d.names), 1))
}

func (n *nameRun) record() record.DNSName {
	name := record.DNSName{Name: safetext.Escape(n.name), Outcome: record.DNSPending, Done: n.done}
	if len(n.walks) == 0 {
		return name
	}
	first := n.walks[0].Lookup
	name.Redirected = n.redirected
	name.Local = first.Source != resolver.FromDNS
	name.Outcome = record.DNSOutcome(first.Outcome())
	name.Steps = stepsOf(first)
	for _, addr := range first.Addrs[:min(len(first.Addrs), maxShownAddresses)] {
		name.Addresses = append(name.Addresses, safetext.Escape(addr.String()))
	}
	wasted, surely := wastedTime(first), time.Duration(0)
	for _, walk := range n.walks {
		name.LostInSteps += lostOnce(walk.Queries())
		if len(walk.Addrs) > 0 {
			wasted = min(wasted, wastedTime(walk.Lookup))
			surely = max(surely, wastedTime(walk.Lookup)-walk.paused)
		}
	}
	name.WastedMS = run.Millis(wasted)
	name.PausedMS = run.Millis(max(wasted-surely, 0))
	for _, tally := range n.tallies {
		name.Samples = append(name.Samples, tally.record())
	}
	return name
}

func stepsOf(l *resolver.Lookup) []record.DNSStep {
	var steps []record.DNSStep
	queries := l.Queries()
	for i, step := range l.Steps {
		result := record.DNSStep{Name: step.Name, Outcome: record.DNSOutcome(step.Outcome), Queries: []record.DNSQuery{}}
		// A search list can lead to one name twice, so queries are matched to steps by time too.
		again := slices.IndexFunc(l.Steps[i+1:], func(s resolver.Step) bool { return s.Name == step.Name })
		for _, q := range queries {
			if q.Name != step.Name || q.Sent.Before(step.Start) || (again >= 0 && !q.Sent.Before(l.Steps[i+1+again].Start)) {
				continue
			}
			query := record.DNSQuery{
				Type: q.Type.String(), Server: safetext.Escape(q.Server.String()), TCP: q.TCP, Resend: q.Resend,
				StartMS: run.Millis(q.Sent.Sub(l.Steps[0].Start)), TookMS: run.Millis(q.Took), Outcome: record.DNSOutcome(q.Outcome),
			}
			if q.Err != nil {
				query.Error = safetext.Escape(q.Err.Error())
			}
			result.Queries = append(result.Queries, query)
		}
		steps = append(steps, result)
	}
	return steps
}

// wastedTime is the time spent on search domains that did not resolve. It leaves out the wait for a reply that came
// after a resend, which is packet loss and not the search path's cost.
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

// lostOnce counts the queries that got no reply although the same server answered another for that name.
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
