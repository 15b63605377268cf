package record

import (
	"net/netip"
	"slices"
)

// HasProxy reports whether any sensor saw the pod's traffic redirected to a proxy in the pod, as in a service mesh.
func (s Snapshot) HasProxy() bool {
	return s.ProxyPort() != 0 || s.DNS != nil && slices.ContainsFunc(s.DNS.Names, func(n DNSName) bool { return n.Redirected })
}

// ProxyPort is the port to which the pod's outgoing connections are redirected, or 0 if no redirect was seen.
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

// Redirected reports whether a proxy in the pod answered the connect. With REDIRECT the proxy's socket is on loopback,
// and with TPROXY it has the target's own address. A socket on any other local address is just a Service's endpoint in
// this pod.
func (t *ConnectTarget) Redirected() bool {
	answerer, err := netip.ParseAddrPort(t.AnsweredBy)
	return err == nil && (answerer.Addr().IsLoopback() || t.AnsweredBy == t.Address)
}
