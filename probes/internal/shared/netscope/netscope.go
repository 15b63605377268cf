// Package netscope tells local, private and public addresses apart.
package netscope

import (
	"net"
	"net/netip"

	"podtriage/internal/traffic"
	"podtriage/probes/record"
)

// IsLocal reports whether addr belongs to this network namespace.
func IsLocal(addr netip.Addr) bool {
	if addr.IsLoopback() || addr.IsUnspecified() {
		return true
	}
	links, _ := net.InterfaceAddrs() // without them, only loopback is known to be ours
	return holds(links, addr) && !isVirtual(addr)
}

// isVirtual reports whether addr is a Service's address on a node with IPVS. kube-proxy and kube-router bind those to a
// dummy interface, though their servers are elsewhere.
func isVirtual(addr netip.Addr) bool {
	for _, name := range []string{"kube-ipvs0", "kube-dummy-if"} {
		dummy, err := net.InterfaceByName(name)
		if err != nil {
			continue
		}
		links, _ := dummy.Addrs()
		if holds(links, addr) {
			return true
		}
	}
	return false
}

func holds(links []net.Addr, addr netip.Addr) bool {
	for _, link := range links {
		if own, ok := link.(*net.IPNet); ok && own.IP.Equal(addr.AsSlice()) {
			return true
		}
	}
	return false
}

// Of tells private addresses from public ones. api is the API Service's
// address, if known.
func Of(addr, api netip.Addr) record.ConnectScope {
	if traffic.IsPublic(addr, api) {
		return record.ConnectPublic
	}
	return record.ConnectPrivate
}
