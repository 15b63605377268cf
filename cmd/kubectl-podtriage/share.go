package main

import (
	"fmt"
	"net/netip"
	"slices"

	"podtriage/internal/traffic"
	"podtriage/probes/record"
)

const liftTheCap = "pick fewer, or lift the cap with -c after --"

// firstShare is the --share of a fleet's first run. The runs that go on at once share the rate, and
// all runs share a cap. Each makes at least one attempt, so a fleet that is larger than a cap cannot keep it.
func (c *call) firstShare(total, atOnce int) (int, error) {
	switch {
	case !c.mayBeCapped():
		return atOnce, nil
	case c.namesMySQL() && total > traffic.MySQLCap:
		return 0, fmt.Errorf("port %d gets %d attempts in all, as MySQL bans a host after 100 aborted handshakes, "+
			"and this fleet has %d members; %s",
			traffic.MySQLPort, traffic.MySQLCap, total, liftTheCap)
	}
	return total, nil
}

// needsPilot is true when it matters whether a cap applies, and the arguments do not tell.
func (c *call) needsPilot(total, atOnce int) bool {
	return c.mayBeCapped() && !c.namesMySQL() && (total > atOnce || total > traffic.PublicCap)
}

// mayBeCapped is false only where the arguments show that no safety cap applies.
func (c *call) mayBeCapped() bool {
	if !c.SharesTraffic() || c.Options.Count > 0 {
		return false
	}
	looksUp := len(c.Options.Names) > 0 || len(c.Options.DNSServers) > 0
	return looksUp || c.namesMySQL() || slices.ContainsFunc(c.Targets, mayBePublic)
}

// mayBePublic is true of any name, as only the pod can look it up.
func mayBePublic(target traffic.Target) bool {
	address, err := netip.ParseAddr(target.Host)
	return err != nil || traffic.IsPublic(address, netip.Addr{})
}

func (c *call) namesMySQL() bool {
	return slices.ContainsFunc(c.Targets, func(t traffic.Target) bool { return t.Port == traffic.MySQLPort })
}

// scope is what a run has shown of the addresses that it sent to, in the words of a refusal.
type scope string

const (
	uncapped     scope = ""
	publicScope  scope = "the run sends to a public address"
	unknownScope scope = "the first runs did not show whether it sends to a public address"
)

func scopeIn(measured record.Snapshot) scope {
	found := uncapped
	if measured.Connect == nil && measured.DNS == nil {
		found = unknownScope
	}
	if measured.Connect != nil {
		for _, target := range measured.Connect.Targets {
			switch target.Scope {
			case record.ConnectPublic:
				return publicScope
			case "":
				found = unknownScope
			}
		}
	}
	if measured.DNS != nil {
		for _, name := range measured.DNS.Names {
			if slices.ContainsFunc(name.Samples, func(s record.DNSSample) bool { return s.Capped }) {
				return publicScope
			}
			if len(name.Samples) == 0 && !name.Local {
				found = unknownScope
			}
		}
	}
	return found
}
