package main

import (
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"podtriage/probes/record"
)

// podtriage's safety caps. Each run makes at least one attempt, so a fleet with more members cannot keep them.
const (
	publicCap = 50
	mysqlCap  = 20
	mysqlPort = 3306
)

const liftTheCap = "pick fewer, or lift the cap with -c after --"

// firstShare is among how many the first of total runs divides the rate and the caps. The rate is
// for those that go on at once, and a cap for all.
func (p *passed) firstShare(total, atOnce int) (int, error) {
	switch {
	case !p.mayBeCapped():
		return atOnce, nil
	case p.namesMySQL() && total > mysqlCap:
		return 0, fmt.Errorf("port 3306 gets %d attempts in all, as MySQL bans a host after 100 aborted handshakes, and this fleet has %d members; %s",
			mysqlCap, total, liftTheCap)
	}
	return total, nil
}

// needsPilot is true when it matters whether a cap applies, and the arguments do not tell.
func (p *passed) needsPilot(total, atOnce int) bool {
	return p.mayBeCapped() && !p.namesMySQL() && (total > atOnce || total > publicCap)
}

func (p *passed) mayBeCapped() bool {
	if !p.command.takes("share") || p.has("count") {
		return false
	}
	return p.namesMySQL() || p.has("dns-server") || slices.ContainsFunc(p.operands, func(operand string) bool {
		host, _, _ := splitTarget(operand)
		address, _ := netip.ParseAddr(host)
		return !address.IsPrivate()
	})
}

func (p *passed) namesMySQL() bool {
	return slices.ContainsFunc(p.operands, func(operand string) bool {
		_, port, _ := splitTarget(operand)
		return port == mysqlPort
	})
}

// splitTarget takes HOST:PORT or an http(s) URL apart. The port is 0 for a URL that gives none.
func splitTarget(target string) (host string, port uint64, ok bool) {
	host, portText, err := net.SplitHostPort(target)
	if strings.Contains(target, "://") {
		address, urlErr := url.Parse(target)
		if urlErr != nil || (address.Scheme != "http" && address.Scheme != "https") {
			return "", 0, false
		}
		if host, portText, err = address.Hostname(), address.Port(), nil; portText == "" {
			return host, 0, host != ""
		}
	}
	port, portErr := strconv.ParseUint(portText, 10, 16)
	return host, port, err == nil && portErr == nil && host != "" && port != 0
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
