package record

import (
	"net/netip"
	"slices"
)

// HasProxy reports whether any probe saw a redirect hand the pod's traffic to a proxy in it, as in a mesh.
func (s Snapshot) HasProxy() bool {
	return s.ProxyPort() != 0 || s.DNS != nil && slices.ContainsFunc(s.DNS.Names, func(n DNSName) bool { return n.Redirected })
}

// ProxyPort is where a proxy in the pod takes its outgoing connections, or 0 if none was seen to.
func (s Snapshot) ProxyPort() uint16 {
	if s.Vitals != nil && s.Vitals.Waits != nil && s.Vitals.Waits.ProxyPort != 0 {
		return s.Vitals.Waits.ProxyPort
	}
	if s.Connect == nil {
		return 0
	}
	for i := range s.Connect.Targets {
		if t := &s.Connect.Targets[i]; t.Redirected() {
			answerer, _ := netip.ParseAddrPort(t.AnsweredBy)
			return answerer.Port()
		}
	}
	return 0
}

// Redirected reports whether a local proxy answered: REDIRECT hands it the connection on loopback,
// and TPROXY under the target's own address. A socket on another of our addresses is a Service's
// endpoint that happens to be here.
func (t *ConnectTarget) Redirected() bool {
	answerer, err := netip.ParseAddrPort(t.AnsweredBy)
	return err == nil && (answerer.Addr().IsLoopback() || t.AnsweredBy == t.Address)
}
