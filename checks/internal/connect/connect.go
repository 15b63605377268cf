// Package connect judges sampled TCP connects, and names suspects for those that are lost, fail or stall.
package connect

import (
	"fmt"
	"net"
	"net/netip"
	"net/url"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/shared/network"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

const (
	// criticalConnects keeps one or two unlucky connects in a small sample from being critical.
	criticalConnects = 3
	// fullConnectSample is the round number of clean connects that rules out network.TolerableLoss.
	fullConnectSample = 300
)

// connectSubject is the Subject of every check here.
const connectSubject = "the target as typed, or the API Service's address"

// sampledTarget is the connects to one target, with the run's other measurements to compare them with.
type sampledTarget struct {
	*record.ConnectTarget
	snapshot *record.Snapshot
	address  netip.AddrPort
	// control is the API Service, and closed a closed port on the same host. Each is nil if it was not sampled.
	control, closed *record.ConnectTarget
	// spread is known only in a fleet.
	spread report.Spread
}

// eachTarget runs a judge on every target. The judge returns nil when it has no result.
func eachTarget(judge func(*sampledTarget) *report.Result) func(*record.Snapshot) []report.Result {
	return func(s *record.Snapshot) []report.Result {
		if s.Connect == nil {
			return nil
		}
		var results []report.Result
		for i := range s.Connect.Targets {
			t := &s.Connect.Targets[i]
			if t.Role == record.ConnectClosedPort {
				continue
			}
			if result := judge(newSampledTarget(s, t)); result != nil {
				result.Subject = t.Target
				results = append(results, *result)
			}
		}
		return results
	}
}

func newSampledTarget(s *record.Snapshot, t *record.ConnectTarget) *sampledTarget {
	c := &sampledTarget{ConnectTarget: t, snapshot: s, address: addrPortOf(t.Address)}
	for i := range s.Connect.Targets {
		switch other := &s.Connect.Targets[i]; {
		case other == t:
		case other.Role == record.ConnectControl && other.Address != t.Address:
			c.control = other
		case other.Role == record.ConnectClosedPort && addrPortOf(other.Address).Addr() == c.address.Addr():
			c.closed = other
		}
	}
	return c
}

// addrPortOf gives the zero value for a target that has no address yet.
func addrPortOf(text string) netip.AddrPort {
	address, _ := netip.ParseAddrPort(text)
	return address
}

// hostName takes the host out of HOST:PORT or a URL.
func (c *sampledTarget) hostName() string {
	if address, err := url.Parse(c.Target); err == nil && address.Host != "" {
		return address.Hostname()
	}
	if host, _, err := net.SplitHostPort(c.Target); err == nil {
		return host
	}
	return "NAME"
}

func (c *sampledTarget) isControl() bool { return c.Role == record.ConnectControl }

func (c *sampledTarget) isLocal() bool { return c.Scope == record.ConnectLocal }

// sampleIsComplete reports whether enough connects have ended to call a clean sample healthy. A lost SYN takes a
// second to show, so a short sample must finish first. A long one is judged as it goes.
func (c *sampledTarget) sampleIsComplete() bool {
	return c.Done || c.Attempts >= 2*fullConnectSample || c.Planned == 0 && c.Attempts >= fullConnectSample
}

// severity grades a count of bad connects that is above zero.
func (c *sampledTarget) severity(bad int) report.Status {
	if bad >= criticalConnects && float64(bad) >= network.TolerableLoss*float64(c.Attempts) {
		return report.Critical
	}
	return report.Warning
}

// ofAttempts words n as a share of the connects tried, such as "15 of 300 connects (5.0%)".
func (c *sampledTarget) ofAttempts(n int) string {
	return fmt.Sprintf("%s of %s (%s)", human.Count(n), human.Plural(c.Attempts, "connect"), human.Percent(c.share(n)))
}

func (c *sampledTarget) share(n int) float64 { return float64(n) / float64(max(c.Attempts, 1)) }

// connectAgain is the command that connects to this target once more.
func (c *sampledTarget) connectAgain(flags ...string) advice.Run {
	args := []string{"connect"}
	if !c.isControl() || !c.snapshot.Place.InPod {
		args = append(args, c.Target)
	}
	return advice.Here.Run(append(args, flags...)...)
}
