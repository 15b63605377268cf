package connect

import (
	"strings"

	"podtriage/checks/internal/shared/network"
)

// What a run can tell of whether its target is a Service, whose address belongs to no host.

func (c *sampledTarget) looksLikeService() bool {
	return c.Service != "" || network.ServiceRange(c.snapshot).Contains(c.address.Addr())
}

func (c *sampledTarget) surelyNoService() bool {
	services := network.ServiceRange(c.snapshot)
	return services.IsValid() && services.Addr().Is4() == c.address.Addr().Is4() && !c.looksLikeService()
}

// closedPortIsComparable reports whether the closed port's resets came from the server's own host. A Service's
// other ports are refused by the client's node, and a firewall rate-limits its ICMP errors, which looks like loss.
func (c *sampledTarget) closedPortIsComparable() bool {
	return c.closed != nil && c.closed.Refused > 0 && c.closed.Loss.Rejected == 0 && !c.looksLikeService()
}

// namedLikeThisPod is true of the pod web-7d9f-x2x and the Service web.
func (c *sampledTarget) namedLikeThisPod() bool {
	name := c.Service
	if name == "" {
		name, _, _ = strings.Cut(c.hostName(), ".")
	}
	return strings.HasPrefix(c.snapshot.Place.Pod+"-", name+"-")
}
