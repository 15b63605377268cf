// Package dns judges DNS lookups: podtriage's own samples, and those that the app is seen to make.
package dns

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/shared/network"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

// dnsName is one name, with the run around it.
type dnsName struct {
	record.DNSName
	snapshot *record.Snapshot
	config   record.DNSConfig
}

// eachDNSName runs a judge on every name. The judge returns false when it has no result yet.
func eachDNSName(judge func(dnsName) (report.Result, bool)) func(*record.Snapshot) []report.Result {
	return func(s *record.Snapshot) []report.Result {
		if s.DNS == nil {
			return nil
		}
		var results []report.Result
		for _, name := range s.DNS.Names {
			if result, ok := judge(dnsName{name, s, s.DNS.Config}); ok {
				result.Subject = name.Name
				results = append(results, result)
			}
		}
		return results
	}
}

// sumSamples adds samples up.
func sumSamples(samples []record.DNSSample, include func(record.DNSSample) bool) (total record.DNSSample) {
	for _, s := range samples {
		if !include(s) {
			continue
		}
		total.Lookups += s.Lookups
		total.Stalled += s.Stalled
		total.Slow += s.Slow
		total.Unreachable += s.Unreachable
		total.NoAddress += s.NoAddress
		total.Unfinished += s.Unfinished
		total.Replies += s.Replies
		total.AAAAReplies += s.AAAAReplies
		total.Lost += s.Lost
		total.AAAALost += s.AAAALost
		total.Failed += s.Failed
		total.Failure = cmp.Or(total.Failure, s.Failure)
		total.MedianMS = max(total.MedianMS, s.MedianMS)
		total.MaxMS = max(total.MaxMS, s.MaxMS)
		total.Server = s.Server
		total.Standby = s.Standby
		total.Capped = total.Capped || s.Capped
	}
	return total
}

// servers gives one total for each server that was sampled, in order.
func (n dnsName) servers() []record.DNSSample {
	var totals []record.DNSSample
	for i, first := range n.Samples {
		if i == 0 || n.Samples[i-1].Server != first.Server {
			totals = append(totals, sumSamples(n.Samples, func(s record.DNSSample) bool { return s.Server == first.Server }))
		}
	}
	return totals
}

// dead reports whether a server was asked for this name, and never replied.
func (n dnsName) dead(server record.DNSSample) bool {
	return server.Replies == 0 && server.Lookups > 0 && !slices.ContainsFunc(n.queries(), func(q record.DNSQuery) bool {
		return q.Server == server.Server && isDNSReply(q.Outcome)
	})
}

func (n dnsName) queries() []record.DNSQuery {
	var queries []record.DNSQuery
	for _, step := range n.Steps {
		queries = append(queries, step.Queries...)
	}
	return queries
}

func isDNSReply(o record.DNSOutcome) bool {
	return o != record.DNSLost && o != record.DNSUnreachable && o != record.DNSNotSent && o != record.DNSPending
}

// rerun is the command that looks at this name alone, with this run's resolver settings.
func (n dnsName) rerun(flags ...string) advice.Run {
	args := append([]string{"dns", n.Name}, flags...)
	if n.config.File != "" {
		args = append(args, "--resolv-conf", n.config.File)
	}
	if n.config.ServersGiven {
		for _, server := range n.config.Servers {
			args = append(args, "--dns-server", server)
		}
	}
	return advice.Here.Run(args...)
}

// dnsServerName leaves the usual port out.
func dnsServerName(server string) string {
	if address, err := netip.ParseAddrPort(server); err == nil && address.Port() == 53 {
		return address.Addr().String()
	}
	return server
}

func (n dnsName) serverNames() string {
	var names []string
	for _, server := range n.config.Servers {
		names = append(names, dnsServerName(server))
	}
	return strings.Join(names, ", ")
}

// inCluster says whether advice about pods and CoreDNS fits.
func (n dnsName) inCluster() bool { return n.snapshot.Place.InPod || n.config.ClusterDomain != "" }

// optionFix shows where a resolver option goes. value is empty for an option that has none.
func (n dnsName) optionFix(name, value string) string {
	if !n.inCluster() {
		return advice.Literal("options " + strings.TrimSuffix(name+":"+value, ":") + "   # in /etc/resolv.conf")
	}
	option := []advice.Field{advice.Keyword("name", name)}
	if value != "" {
		option = append(option, advice.String("value", value))
	}
	options := advice.List("options", advice.Entry(option...)).Inline()
	return advice.YAML(advice.InPodSpec("Pod", advice.Object("dnsConfig", options)))
}

// serverAdvice says how to look at the resolver itself.
func (n dnsName) serverAdvice() string {
	if n.config.ClusterDomain == "" {
		return "Look at the resolver's log, and at the servers that it forwards to."
	}
	return advice.Step(n.snapshot, "Look at the cluster's DNS pods, and at the servers that they forward to",
		n.dnsLogs())
}

const dnsPodPorts = "53, or 5353 on OpenShift"

// dnsService is the first server that is a Service. Its address finds the DNS pods in any distribution.
// There is none behind a cache on the node.
func (n dnsName) dnsService() (netip.Addr, bool) {
	for _, server := range n.config.Servers {
		address, err := netip.ParseAddrPort(server)
		if err == nil && network.ServiceRange(n.snapshot).Contains(address.Addr()) {
			return address.Addr(), true
		}
	}
	return netip.Addr{}, false
}

func (n dnsName) dnsPods() advice.Command {
	if service, ok := n.dnsService(); ok {
		return advice.EndpointsOf(service)
	}
	return advice.DNSPods()
}

func (n dnsName) dnsLogs() advice.Command {
	if service, ok := n.dnsService(); ok {
		return advice.LogsOf(service)
	}
	return advice.DNSLogs()
}
