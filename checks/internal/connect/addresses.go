package connect

import (
	"slices"

	"podtriage/checks/internal/advice"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

// What the few connects to a name's further addresses add to connect.failures.

func (c *sampledTarget) otherAddresses(include func(record.ConnectAddress) bool) (addresses []string) {
	for _, other := range c.OtherAddresses {
		if include(other) {
			addresses = append(addresses, other.Address)
		}
	}
	return addresses
}

func (c *sampledTarget) liveAddresses() []string {
	return c.otherAddresses(func(other record.ConnectAddress) bool { return other.Connected > 0 })
}

// deadAddresses leaves out those of the other family that fail at once: many servers listen in one
// family, many pods have routes for one, and a client goes on to the next address with no wait.
func (c *sampledTarget) deadAddresses() []string {
	return c.otherAddresses(func(other record.ConnectAddress) bool {
		return other.Done && other.Attempts > 0 && other.Connected == 0 && (other.TimedOut > 0 || c.sameFamily(other.Address))
	})
}

func (c *sampledTarget) sameFamily(address string) bool {
	return addrPortOf(address).Addr().Is4() == c.address.Addr().Is4()
}

func (c *sampledTarget) weighOtherAddresses(r *report.Result) {
	live, dead := c.liveAddresses(), c.deadAddresses()
	if len(live) > 0 {
		r.Evidence = append(r.Evidence, "Of the name's other addresses, these answer: "+human.List(live)+".")
	}
	switch {
	case len(dead) > 0 && r.Status == report.OK:
		r.Status = report.Warning
		r.Summary = "The name leads to " + c.Address + ", which answers, and also to " + human.List(dead) + ", where no connect succeeded"
		r.Evidence = append(r.Evidence, "A client that picks a dead address fails, or waits for it before it tries the next.")
		r.Fix = advice.Step(c.snapshot, "Repair what is behind it, or take it out of DNS. See how it fails",
			advice.Here.Run("connect", dead[0]))
	case len(dead) > 0:
		r.Evidence = append(r.Evidence, "Of the name's other addresses, no connect succeeded to "+human.List(dead)+".")
	case len(live) > 0 && !slices.ContainsFunc(live, c.sameFamily) && c.Refused+c.Unreachable == c.Attempts:
		*r = report.Result{
			Status: report.Info, Figures: r.Figures,
			Summary:  "The server answers on " + human.List(live) + ", and not on " + c.Address + ": " + c.failureKinds(),
			Evidence: []string{"Most clients go on to the name's next address. One that tries only the first fails."},
		}
	}
}
