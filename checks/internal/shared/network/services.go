package network

import (
	"encoding/binary"
	"math/bits"
	"net/netip"

	"podtriage/probes/record"
)

// The usual limits on a Service range, as bits of an address that may vary.
const widestServiceRange4, widestServiceRange6 = 20, 64

// ServiceRange is the widest range that the cluster's Services can have: the API Service takes its
// first address, so it begins just before. It is not valid where that address does not tell.
func ServiceRange(s *record.Snapshot) netip.Prefix {
	api, err := netip.ParseAddrPort(s.Place.APIService)
	if err != nil {
		return netip.Prefix{}
	}
	start := api.Addr().Prev()
	raw := start.As16()
	free := bits.TrailingZeros64(binary.BigEndian.Uint64(raw[8:]))
	const narrowest = 4
	switch {
	case free < narrowest:
		return netip.Prefix{}
	case start.Is4():
		free = min(free, widestServiceRange4)
	default:
		free = min(free, widestServiceRange6)
	}
	return netip.PrefixFrom(start, start.BitLen()-free)
}
