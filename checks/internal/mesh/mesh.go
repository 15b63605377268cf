// Package mesh says whose figures a result has, in a pod where a proxy stands in the app's path.
package mesh

import (
	"slices"

	"podtriage/checks/internal/shared/catalog"
	"podtriage/checks/internal/shared/network"
	"podtriage/checks/report"
	"podtriage/internal/display"
	"podtriage/probes/record"
)

// owner says whether a result's figures are the app's or the proxy's, with a sentence for its evidence. The zero
// value is unknown.
type owner struct {
	party report.Party
	note  string
}

// Attribute makes each check of traffic name the owner of its figures, where the run found a proxy.
func Attribute(rows []catalog.Row) []catalog.Row {
	for i := range rows {
		row := rows[i]
		rows[i].Evaluate = func(s *record.Snapshot) []report.Result {
			results := row.Evaluate(s)
			if !s.HasProxy() {
				return results
			}
			for j := range results {
				r := &results[j]
				if whose := ownerOf(s, &row.Check, r.Subject); whose.party != "" && r.Party == "" {
					r.Party = whose.party
					r.Evidence = append(r.Evidence, whose.note)
				}
			}
			return results
		}
	}
	return rows
}

func ownerOf(s *record.Snapshot, check *report.Check, subject string) owner {
	switch {
	case check.Sensor == record.SensorConnect && s.Connect != nil:
		return ofConnects(s.Connect, subject)
	case check.Sensor == record.SensorDNS && s.DNS != nil:
		return ofLookups(s.DNS, subject)
	case check.Sensor == record.SensorHTTP && s.HTTP != nil:
		return ofReplays(s, subject)
	case check.Sensor == record.SensorApp && s.Vitals != nil && s.Vitals.Waits != nil:
		return ofSockets(s, check, subject)
	}
	return owner{}
}

func ofConnects(connect *record.Connect, subject string) owner {
	for i := range connect.Targets {
		switch t := &connect.Targets[i]; {
		case t.Target != subject || t.Connected() == 0:
		case t.Redirected():
			return owner{report.PartyProxy, "These figures are the pod's proxy's: the connects ended there."}
		default:
			return owner{report.PartyDirect, "The pod has a proxy, but no redirect gave it these connects."}
		}
	}
	return owner{}
}

func ofLookups(dns *record.DNS, subject string) owner {
	for i := range dns.Names {
		switch name := &dns.Names[i]; {
		case name.Name != subject || len(name.Samples) == 0:
		case name.Redirected:
			return owner{report.PartyProxy, "These figures are the pod's proxy's: it takes the DNS queries, and may answer them itself."}
		default:
			return owner{report.PartyDirect, "The pod has a proxy, but these queries were not seen to go to it."}
		}
	}
	return owner{}
}

func ofReplays(s *record.Snapshot, subject string) owner {
	at := slices.IndexFunc(s.HTTP.Endpoints, func(e record.HTTPEndpoint) bool { return e.Name == subject && len(e.Attempts) > 0 })
	switch {
	case at < 0:
		return owner{}
	case s.HTTP.Endpoints[at].Local:
		return owner{
			report.PartyDirect, "This was sent from inside the pod, so it skipped the redirect to the pod's proxy that other hosts meet.",
		}
	}
	return owner{report.PartyBoth, "Unless this address is exempt from the pod's proxy, the connect ended there, " +
		"and the answer's time and status are the proxy's and the server's together."}
}

func ofSockets(s *record.Snapshot, check *report.Check, subject string) owner {
	waits := s.Vitals.Waits
	for i := range waits.Dependencies {
		switch d := &waits.Dependencies[i]; {
		case d.Address != subject || d.Local:
		case d.Proxied && check.Picture == display.Dependencies:
			return owner{report.PartyBoth, "These are the app's own waits, through the pod's proxy."}
		case d.ProxysOwn > 0 && d.Proxied:
			return owner{report.PartyBoth, "The app reaches this peer through the pod's proxy, so what crosses the network is the proxy's."}
		case d.ProxysOwn > 0:
			return owner{report.PartyProxy, "These connections are the pod's proxy's, not the app's."}
		case d.Proxied:
			return owner{report.PartyApp, "These connections are the app's. They end at the pod's proxy, and show nothing of the network."}
		}
	}
	for i := range waits.Listeners {
		switch l := &waits.Listeners[i]; {
		case l.Unix || network.Port(l.Address) != network.Port(subject):
		case belongsToProxy(s, l):
			return owner{report.PartyProxy, "This listener is the pod's proxy's, not the app's."}
		case !l.Foreign && s.App != nil && s.App.UID == l.UID:
			return owner{report.PartyApp, "This listener is the app's own, behind the pod's proxy."}
		}
	}
	return owner{}
}

// belongsToProxy goes by the listener's UID: a mesh runs its proxy under its own user, to exempt it from the
// redirect.
func belongsToProxy(s *record.Snapshot, l *record.Listener) bool {
	port := s.ProxyPort()
	mayBeApps := s.App != nil && s.App.PID != 0 && s.App.UID == l.UID && !l.Foreign
	return network.Port(l.Address) == port || !mayBeApps && slices.ContainsFunc(s.Vitals.Waits.Listeners, func(other record.Listener) bool {
		return !other.Unix && network.Port(other.Address) == port && other.UID == l.UID
	})
}
