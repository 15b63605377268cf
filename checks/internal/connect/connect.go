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

// A connectCase is one target with everything that bears on it.
type connectCase struct {
	*record.ConnectTarget
	snapshot *record.Snapshot
	address  netip.AddrPort
	// control and closed are the comparisons, where the run has them.
	control, closed *record.ConnectTarget
	// spread is known only in a fleet.
	spread report.Spread
}

// eachConnectCase makes a check's function out of one that judges a single
// target, and returns nil when it has nothing to say.
func eachConnectCase(judge func(*connectCase) *report.Result) func(*record.Snapshot) []report.Result {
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
			if result := judge(newConnectCase(s, t)); result != nil {
				result.Subject = t.Target
				results = append(results, *result)
			}
		}
		return results
	}
}

func newConnectCase(s *record.Snapshot, t *record.ConnectTarget) *connectCase {
	c := &connectCase{ConnectTarget: t, snapshot: s, address: addrPortOf(t.Address)}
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
func (c *connectCase) hostName() string {
	if address, err := url.Parse(c.Target); err == nil && address.Host != "" {
		return address.Hostname()
	}
	if host, _, err := net.SplitHostPort(c.Target); err == nil {
		return host
	}
	return "NAME"
}

func (c *connectCase) isControl() bool { return c.Role == record.ConnectControl }

func (c *connectCase) isLocal() bool { return c.Scope == record.ConnectLocal }

// settled reports whether the lack of a finding means anything yet. A lost SYN
// takes a second to show, so the end of a sample must be waited for; a run that
// goes on past two samples is judged as it goes.
func (c *connectCase) settled() bool {
	return c.Done || c.Attempts >= 2*fullConnectSample || c.Planned == 0 && c.Attempts >= fullConnectSample
}

// severity grades a count of bad connects that is above zero.
func (c *connectCase) severity(bad int) report.Status {
	if bad >= criticalConnects && float64(bad) >= network.TolerableLoss*float64(c.Attempts) {
		return report.Critical
	}
	return report.Warning
}

// ofAttempts reads "15 of 300 connects (5.0%)".
func (c *connectCase) ofAttempts(n int) string {
	return fmt.Sprintf("%s of %s (%s)", human.Count(n), human.Plural(c.Attempts, "connect"), human.Percent(c.share(n)))
}

func (c *connectCase) share(n int) float64 { return float64(n) / float64(max(c.Attempts, 1)) }

// connectAgain is the command that connects to this target once more.
func (c *connectCase) connectAgain(flags ...string) advice.Run {
	args := []string{"connect"}
	if !c.isControl() || !c.snapshot.Place.InPod {
		args = append(args, c.Target)
	}
	return advice.Here.Run(append(args, flags...)...)
}
