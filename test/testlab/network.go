//go:build linux

package testlab

import (
	"errors"
	"fmt"
	"net"
	"syscall"
	"testing"
	"time"
)

// The addresses of a [Network]. Each link is a /24 and a /64.
const (
	ClientIP   = "10.1.0.2"
	ClientIP6  = "fd00:1::2"
	GatewayIP  = "10.1.0.1" // the router, as the client sees it
	GatewayIP6 = "fd00:1::1"
	RouterIP   = "10.2.0.1" // the router, as the server sees it
	RouterIP6  = "fd00:2::1"
	ServerIP   = "10.2.0.2"
	ServerIP6  = "fd00:2::2"
)

// A Network is a client and a server, each with an eth0 and a default route to
// the router between them, whose interfaces are "client" and "server". The
// router's default route leads to the server, so that an address added to the
// server's lo is reachable too.
type Network struct {
	Client, Router, Server *Namespace
}

// NewNetwork returns a network that already carries IPv4 and IPv6.
func NewNetwork(t testing.TB) *Network {
	t.Helper()
	Need(t, exists("/proc/sys/net/ipv6"), "needs IPv6 in the kernel")
	n := &Network{Client: NewNamespace(t), Router: NewNamespace(t), Server: NewNamespace(t)}
	for _, ns := range []*Namespace{n.Client, n.Router, n.Server} {
		ns.Sysctl(t, "net.ipv6.conf.default.accept_dad", "0")
	}
	n.Router.Sysctl(t, "net.ipv4.ip_forward", "1")
	n.Router.Sysctl(t, "net.ipv6.conf.all.forwarding", "1")
	_, err := n.Router.feed(t, fmt.Sprintf(
		"link add name client type veth peer name eth0 netns %s\nlink add name server type veth peer name eth0 netns %s\n",
		n.Client.Path(), n.Server.Path()), "ip", "-batch", "-")
	Need(t, err == nil, "needs veth devices: %v", err)

	for ns, script := range map[*Namespace]string{
		n.Client: linkScript("eth0", ClientIP, ClientIP6) + routeScript(GatewayIP, GatewayIP6),
		n.Server: linkScript("eth0", ServerIP, ServerIP6) + routeScript(RouterIP, RouterIP6),
		n.Router: linkScript("client", GatewayIP, GatewayIP6) + linkScript("server", RouterIP, RouterIP6) +
			routeScript(ServerIP, ServerIP6),
	} {
		_, err := ns.feed(t, script, "ip", "-batch", "-")
		must(t, err)
	}
	n.Client.awaitPath(t, ServerIP)
	n.Client.awaitPath(t, ServerIP6)
	return n
}

func linkScript(device, ip4, ip6 string) string {
	return fmt.Sprintf("addr add %[2]s/24 dev %[1]s\naddr add %[3]s/64 dev %[1]s nodad\nlink set dev %[1]s up\n", device, ip4, ip6)
}

func routeScript(gateway4, gateway6 string) string {
	return fmt.Sprintf("route add 0.0.0.0/0 via %s\nroute add ::/0 via %s\n", gateway4, gateway6)
}

// awaitPath waits for a refusal. A new link drops packets for a moment, and a
// test would take that, or the first neighbour lookup, for its own fault.
func (ns *Namespace) awaitPath(t testing.TB, ip string) {
	t.Helper()
	const beforeRetransmit = 200 * time.Millisecond
	Eventually(t, "a path to "+ip, func() (refused bool) {
		ns.Do(t, func() error {
			_, err := net.DialTimeout("tcp", net.JoinHostPort(ip, "1"), beforeRetransmit)
			refused = errors.Is(err, syscall.ECONNREFUSED)
			return nil
		})
		return refused
	})
}
