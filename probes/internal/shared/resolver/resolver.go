package resolver

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

const (
	systemConfigPath = "/etc/resolv.conf"
	systemHostsPath  = "/etc/hosts"
	// maxConfigBytes is far above the 2,048 bytes that Kubernetes allows a search list.
	maxConfigBytes = 64 << 10
	// resolveLimit ends a Resolve whose caller set no deadline. It leaves room
	// for one default timeout and a try of the name as it is.
	resolveLimit = 8 * time.Second
)

// Resolver looks names up. It is safe for concurrent use.
type Resolver struct {
	Config    Config
	HostsPath string

	turn atomic.Uint32
}

// New returns a resolver for the text of a resolv.conf.
func New(resolvConf string) *Resolver {
	return &Resolver{Config: ParseConfig(resolvConf), HostsPath: systemHostsPath}
}

// SystemConfig reads /etc/resolv.conf. Like the C library, it treats an unreadable file as empty.
func SystemConfig() string {
	file, err := os.Open(systemConfigPath)
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, maxConfigBytes))
	return string(text)
}

func (r *Resolver) serverOrder() []netip.AddrPort {
	servers := r.Config.Servers
	if !r.Config.Rotate {
		return servers
	}
	first := int((r.turn.Add(1) - 1) % uint32(len(servers)))
	return slices.Concat(servers[first:], servers[:first])
}

// Resolve returns the addresses of a host name or an address literal: at least
// one, or an error that says why not. Those that we have a route to come
// first, and among them IPv4. It takes 8 s at most and leaves nothing running.
func (r *Resolver) Resolve(ctx context.Context, host string, family Family) ([]netip.Addr, error) {
	if err := CheckName(host); err != nil && !IsLiteral(host) {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, resolveLimit)
	l := r.Lookup(ctx, host, family)
	cancel()
	l.Wait()
	if len(l.Addrs) == 0 {
		return nil, fmt.Errorf("cannot resolve %s: %s", host, l.whyNot(family))
	}
	return byPreference(l.Addrs), nil
}

func (l *Lookup) whyNot(family Family) string {
	noAddress := "it has no address"
	if family != AnyFamily {
		noAddress = fmt.Sprintf("it has no IPv%d address", family)
	}
	var servers []string
	for _, server := range l.config.Servers {
		servers = append(servers, server.String())
	}
	from := strings.Join(servers, ", ")
	switch outcome := l.Outcome(); outcome {
	case Empty:
		return noAddress
	case NoName:
		return "no such name (NXDOMAIN)"
	case Lost, Pending:
		return "no reply from " + from
	case Truncated:
		return "the reply from " + from + " was truncated, and TCP failed"
	case Unreachable, NotSent:
		for _, q := range l.Queries() {
			if q.Err != nil {
				return fmt.Sprintf("asking %s: %v", q.Server, q.Err)
			}
		}
		return from + " is unreachable"
	default:
		return fmt.Sprintf("%s from %s", outcome, from)
	}
}

// Outcome sums a lookup up. A failure of any step outweighs the others'
// NXDOMAIN, since that step may have been the one with the answer.
func (l *Lookup) Outcome() Outcome {
	if len(l.Addrs) > 0 {
		return Answered
	}
	if l.Source != FromDNS {
		return Empty
	}
	outcome := NoName
	for _, step := range l.Steps {
		if !step.Outcome.Final() {
			return step.Outcome
		}
		if step.Outcome == Empty {
			outcome = Empty
		}
	}
	return outcome
}

func byPreference(addrs []netip.Addr) []netip.Addr {
	if len(addrs) == 1 {
		return addrs
	}
	var groups [3][]netip.Addr
	for _, addr := range addrs {
		group := 0
		if !routable(addr) {
			group = 2
		} else if !addr.Is4() {
			group = 1
		}
		groups[group] = append(groups[group], addr)
	}
	return slices.Concat(groups[:]...)
}

// routable asks the kernel for a route. Connecting a UDP socket sends nothing.
func routable(addr netip.Addr) bool {
	conn, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(netip.AddrPortFrom(addr, dnsPort)))
	if err != nil {
		return false
	}
	_ = conn.Close()
	return true
}
