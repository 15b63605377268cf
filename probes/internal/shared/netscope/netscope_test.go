package netscope

import (
	"net/netip"
	"testing"

	"podtriage/probes/record"
)

func TestScopes(t *testing.T) {
	api := netip.MustParseAddr("34.118.224.1")
	for addr, want := range map[string]record.ConnectScope{
		"10.0.0.1": record.ConnectPrivate, "100.64.3.4": record.ConnectPrivate, "169.254.20.10": record.ConnectPrivate,
		"fd00::1": record.ConnectPrivate, "::ffff:192.168.0.1": record.ConnectPrivate, "34.118.230.9": record.ConnectPrivate,
		"34.118.240.1": record.ConnectPublic, "203.0.113.7": record.ConnectPublic, "2001:db8::1": record.ConnectPublic,
	} {
		if got := Of(netip.MustParseAddr(addr), api); got != want {
			t.Errorf("%s is %s, want %s", addr, got, want)
		}
	}
}
