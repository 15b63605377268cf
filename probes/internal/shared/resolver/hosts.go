package resolver

import (
	"bufio"
	"io"
	"net/netip"
	"os"
	"slices"
	"strings"
)

// maxHostsBytes covers even the block lists that some hosts keep in /etc/hosts.
// The file is scanned, never held.
const maxHostsBytes = 16 << 20

// IsLiteral says whether host is an IP address.
func IsLiteral(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil
}

// IsLocal says whether a lookup of name sends no query.
func (r *Resolver) IsLocal(name string, family Family) bool {
	_, source := r.local(name, family)
	return source != FromDNS
}

// local answers what needs no DNS: an address literal, or a name in the hosts file.
func (r *Resolver) local(name string, family Family) ([]netip.Addr, Source) {
	if addr, err := netip.ParseAddr(name); err == nil {
		return family.keep([]netip.Addr{addr.Unmap()}), FromLiteral
	}
	if file, err := os.Open(r.HostsPath); err == nil {
		defer file.Close()
		if addrs := family.keep(searchHosts(file, name)); len(addrs) > 0 {
			return addrs, FromHosts
		}
	}
	// An image with no hosts file still has a localhost (RFC 6761).
	if strings.EqualFold(strings.TrimSuffix(name, "."), "localhost") {
		return family.keep([]netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}), FromHosts
	}
	return nil, FromDNS
}

func searchHosts(hosts io.Reader, name string) []netip.Addr {
	var addrs []netip.Addr
	lines := bufio.NewScanner(io.LimitReader(hosts, maxHostsBytes))
	for lines.Scan() && len(addrs) < maxAddrs {
		line, _, _ := strings.Cut(lines.Text(), "#")
		words := strings.Fields(line)
		if len(words) < 2 || !slices.ContainsFunc(words[1:], func(w string) bool { return strings.EqualFold(w, name) }) {
			continue
		}
		if addr, err := netip.ParseAddr(words[0]); err == nil && !slices.Contains(addrs, addr.Unmap()) {
			addrs = append(addrs, addr.Unmap())
		}
	}
	return addrs
}
