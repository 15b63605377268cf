package connect

import (
	"strings"

	"podtriage/checks/internal/shared/network"
)

// What a run can tell of whether its target is a Service, whose address belongs to no host.

func (c *connectCase) looksLikeService() bool {
	return c.Service != "" || network.ServiceRange(c.snapshot).Contains(c.address.Addr())
}

func (c *connectCase) surelyNoService() bool {
	services := network.ServiceRange(c.snapshot)
	return services.IsValid() && services.Addr().Is4() == c.address.Addr().Is4() && !c.looksLikeService()
}

// closedPortTells is true if the refusals came from the server's own host. A Service's other ports are
// refused by the client's node, and a filter rations its ICMP errors, which then look like loss.
func (c *connectCase) closedPortTells() bool {
	return c.closed != nil && c.closed.Refused > 0 && c.closed.Loss.Rejected == 0 && !c.looksLikeService()
}

// namedLikeThisPod is true of the pod web-7d9f-x2x and the Service web.
func (c *connectCase) namedLikeThisPod() bool {
	name := c.Service
	if name == "" {
		name, _, _ = strings.Cut(c.hostName(), ".")
	}
	return strings.HasPrefix(c.snapshot.Place.Pod+"-", name+"-")
}
