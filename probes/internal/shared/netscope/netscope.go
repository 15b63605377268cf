// Package netscope tells local, private and public addresses apart.
package netscope

import (
	"net"
	"net/netip"

	"podtriage/probes/record"
)

// IsLocal reports whether addr belongs to this network namespace.
func IsLocal(addr netip.Addr) bool {
	if addr.IsLoopback() || addr.IsUnspecified() {
		return true
	}
	links, _ := net.InterfaceAddrs() // without them, only loopback is known to be ours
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
	// serviceBits is the size of GKE's Service range, which is drawn from public addresses.
	const serviceBits = 20
	addr = addr.Unmap()
	if !addr.IsGlobalUnicast() || addr.IsPrivate() || addr == api {
		return record.ConnectPrivate
	}
	// Shared, benchmarking and reserved space: clusters use all three.
	for _, inside := range []string{"100.64.0.0/10", "198.18.0.0/15", "240.0.0.0/4"} {
		if netip.MustParsePrefix(inside).Contains(addr) {
			return record.ConnectPrivate
		}
	}
	if api.Is4() && netip.PrefixFrom(api, serviceBits).Contains(addr) {
		return record.ConnectPrivate
	}
	return record.ConnectPublic
}
