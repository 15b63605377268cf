package traffic

import "net/netip"

// What a target gets unless the user says otherwise.
const (
	// DefaultConnects is the smallest round number of clean connects that rules out a loss of 1%.
	DefaultConnects = 300
	// SafeRate, in connects a second, is a load that no server notices. It takes the default sample in 6 s.
	SafeRate = 50
)

// The safety caps, which only an explicit count lifts. A fleet shares them.
const (
	// PublicCap is the most connects to a public address, and lookups at a public resolver.
	// It stays under the 64 ports that some NAT gateways give a machine.
	PublicCap = 50
	// MySQLCap stays well under the 100 aborted handshakes after which MySQL bans a host.
	MySQLCap = 20
	// MySQLPort is the port that MySQLCap protects.
	MySQLPort = 3306
)

// gkeServiceBits is the size of GKE's Service range, which is drawn from public addresses.
const gkeServiceBits = 20

// clusterRanges are shared, benchmarking and reserved space. Clusters use all three.
var clusterRanges = []netip.Prefix{
	netip.MustParsePrefix("100.64.0.0/10"),
	netip.MustParsePrefix("198.18.0.0/15"),
	netip.MustParsePrefix("240.0.0.0/4"),
}

// IsPublic reports whether PublicCap protects an address. api is the API Service's address, if known.
func IsPublic(addr, api netip.Addr) bool {
	addr = addr.Unmap()
	if !addr.IsGlobalUnicast() || addr.IsPrivate() || addr == api {
		return false
	}
	for _, inside := range clusterRanges {
		if inside.Contains(addr) {
			return false
		}
	}
	isService := api.Is4() && netip.PrefixFrom(api, gkeServiceBits).Contains(addr)
	return !isService
}
