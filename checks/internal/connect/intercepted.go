package connect

import (
	"fmt"

	"podtriage/checks/internal/advice"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

const (
	// sameMachineMS is a round trip too short for any real network.
	sameMachineMS = 0.2
	// otherMachineMS is a median round trip too long for a local proxy.
	otherMachineMS = 1
	// spareClosedPort is the discard port, on which next to nothing listens.
	spareClosedPort = "9"
)

func (c *sampledTarget) closedPortAnswers() bool {
	return !c.isLocal() && c.closed != nil && c.closed.Connected() > 0 && c.closed.Refused == 0
}

func (c *sampledTarget) intercepted() bool { return c.Redirected() || c.closedPortAnswers() }

func (c *sampledTarget) connectFromNode() advice.Run {
	return advice.OnNode.Run("connect", c.Address)
}

func judgeInterception(c *sampledTarget) *report.Result {
	tryClosedPort := advice.Step(c.snapshot, "A proxy answers on a port where nothing listens, too",
		c.connectAgain("--closed-port", spareClosedPort))
	closedRefuses := c.closed != nil && c.closed.Connected() == 0 && c.closed.Attempts > 0
	switch {
	case c.Connected() == 0 || c.isLocal():
		return nil
	case c.intercepted():
		return c.interceptionFound()
	case !c.sampleIsComplete():
		return nil
	case c.AnsweredBy != "":
		return &report.Result{
			Status: report.Info, Summary: "The connects end in this network namespace, at " + c.AnsweredBy + ", and cross no network",
		}
	case closedRefuses:
		return &report.Result{Status: report.OK, Summary: "No proxy answers for this host: its closed port does not connect"}
	case c.AnswererError != "" && c.P50MS < otherMachineMS:
		return &report.Result{Status: report.Unknown, Summary: "Could not look for a local proxy: " + c.AnswererError, Fix: tryClosedPort}
	case c.Scope == record.ConnectPublic && c.P50MS < sameMachineMS:
		return &report.Result{
			Status: report.Info, Fix: tryClosedPort,
			Summary: "This public address answers in " + human.Millis(c.P50MS) + ": it is on this machine, or a proxy here answers for it",
		}
	}
	return &report.Result{Status: report.OK, Summary: "No proxy in this network namespace answers for the target"}
}

func (c *sampledTarget) interceptionFound() *report.Result {
	r := &report.Result{
		Status: report.Warning,
		Fix: "These connects say nothing about the path or the target. Connect from the node, past the proxy, " +
			advice.Step(c.snapshot, "or read the proxy's own connect failures", c.connectFromNode()),
	}
	if c.Redirected() {
		r.Summary = "A sidecar or redirect answers these connects itself, at " + c.AnsweredBy
		r.Evidence = []string{fmt.Sprintf("The other end of our connection to %s was a socket in our own network namespace.", c.Address)}
	} else {
		r.Summary = "The closed port " + c.closed.Address + " connects too: a proxy answers for this host"
		r.Evidence = []string{"If something really listens on that port, choose another for --closed-port."}
	}
	r.Evidence = append(r.Evidence, c.percentileNote())
	// Every healthy pod of a mesh would warn. It is news only to one who asked for these very connects.
	if c.isControl() || !c.snapshot.Request.Named(record.SensorConnect) {
		r.Status = report.Info
		r.Notable = !c.isControl()
	}
	return r
}
