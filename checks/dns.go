package checks

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"podtriage/probes/record"
)

func dnsChecks() []Check {
	return []Check{{
		ID: "dns.answer", Title: "Wrong or missing DNS answers", Subject: "the name",
		Doc: "The name is looked up as glibc does it, down the search list, and then again and again at each server of resolv.conf. " +
			"That shows a dead server among several, error codes, a name that does not exist, " +
			"a truncated reply that TCP cannot complete, and an empty answer at which musl (Alpine) stops searching.\n\n" +
			"An IP address or a name in /etc/hosts needs no DNS, and none is asked.",
		Verdicts: "Critical when the name does not resolve, a server that is asked first never replies, or AAAA queries get no reply. " +
			"Warning for a dead spare server, a server that fails some lookups, a search step that fails or stops musl, " +
			"or any reply of 1 s or more from a server in use. Info for a median of 100 ms or more, or a reply that needs TCP.",
		Figures: []FigureDoc{
			{"dead_servers", "servers that replied to nothing"},
			{"failed_replies", "replies of the sample with an error code such as SERVFAIL"},
			{"slow_lookups", "lookups with a reply that took 1 s or more, apart from any pause of podtriage itself"},
			{"median_ms", "the median time of a reply from the first server that replied"},
		},
		evaluate: evaluateDNSAnswers,
	}, {
		ID: "dns.loss", Title: "Lost DNS replies", Subject: "the name",
		Doc: "When a query or its reply is lost, the C library waits for its timeout, 5 s by default. " +
			"Lookups are sent on schedule whatever is still awaited, and each query gets that timeout (5 s at most), so a slow reply is not loss.\n\n" +
			"Half of the lookups send A and AAAA together from one socket, as glibc and musl do; the others send one after the other. " +
			"Loss in pairs alone points to a race in the node's connection tracking.",
		Verdicts: "Any lost reply is a warning. Three or more stalled lookups that are at least 1% of all are critical. " +
			"Info when only pairs lose and resolv.conf already avoids pairs. " +
			"A clean sample is ok when it puts the loss of queries under 1%, which takes 299 replies from each server in use, " +
			"for all names together. A smaller one is unknown.",
		Figures: []FigureDoc{
			{"lookups", "lookups sent, without those to a dead server"},
			{"stalled", "lookups that lost a reply"},
			{"paired_lookups", "lookups that sent A and AAAA together"},
			{"paired_stalled", "those of them that lost a reply"},
			{"lost_replies", "queries with no reply, also on the way down the search list; a step that never gets one is left to dns.answer"},
			{"unfinished", "lookups that could not be sent, or awaited to the end; they are in no other figure"},
			{"stall_ms", "what each loss costs the app: the timeout of resolv.conf"},
		},
		evaluate: eachDNSName(judgeDNSLoss),
	}, {
		ID: "dns.search-path", Title: "Queries wasted on the search list", Subject: "the name",
		Doc: "A name with fewer dots than ndots is tried under each search domain first. " +
			"With a pod's ndots:5 and three search domains, an outside name costs 8 queries where 2 would do. " +
			"The result lists each query with its answer code and time.",
		Verdicts: "Info when queries are wasted. Warning when they take 50 ms or more, and critical at 1 s, " +
			"in the fastest of three lookups. Unknown when pauses of podtriage itself could account for that time.",
		Figures: []FigureDoc{
			{"queries", "the queries of one lookup"},
			{"wasted_queries", "those for names that did not have the answer"},
			{"wasted_ms", "the time that they took"},
		},
		evaluate: eachDNSName(judgeSearchPath),
	}}
}

// dnsName is one name, with the run around it.
type dnsName struct {
	record.DNSName
	snapshot *record.Snapshot
	config   record.DNSConfig
}

// eachDNSName makes a check of a judge, which returns false while it has nothing to say.
func eachDNSName(judge func(dnsName) (Result, bool)) func(*record.Snapshot) []Result {
	return func(s *record.Snapshot) []Result {
		if s.DNS == nil {
			return nil
		}
		var results []Result
		for _, name := range s.DNS.Names {
			if result, ok := judge(dnsName{name, s, s.DNS.Config}); ok {
				result.Subject = name.Name
				results = append(results, result)
			}
		}
		return results
	}
}

// dnsTotal adds samples up.
func dnsTotal(samples []record.DNSSample, include func(record.DNSSample) bool) (total record.DNSSample) {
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
		total.MedianMS, total.MaxMS = max(total.MedianMS, s.MedianMS), max(total.MaxMS, s.MaxMS)
		total.Server, total.Standby, total.Capped = s.Server, s.Standby, total.Capped || s.Capped
	}
	return total
}

// servers gives one total for each server that was sampled, in order.
func (n dnsName) servers() []record.DNSSample {
	var totals []record.DNSSample
	for i, first := range n.Samples {
		if i == 0 || n.Samples[i-1].Server != first.Server {
			totals = append(totals, dnsTotal(n.Samples, func(s record.DNSSample) bool { return s.Server == first.Server }))
		}
	}
	return totals
}

// dead says that a server has replied to no query for this name, and has had its chance.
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
func (n dnsName) rerun(flags ...string) string {
	args := append([]string{"dns", n.Name}, flags...)
	if n.config.File != "" {
		args = append(args, "--resolv-conf", n.config.File)
	}
	if n.config.ServersGiven {
		for _, server := range n.config.Servers {
			args = append(args, "--dns-server", server)
		}
	}
	return rerunCommand(n.snapshot, args...)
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
		return "\n  options " + strings.TrimSuffix(name+":"+value, ":") + "   # in /etc/resolv.conf"
	}
	if value != "" {
		name += `, value: "` + value + `"`
	}
	return "\n  spec:\n    dnsConfig:\n      options: [{name: " + name + "}]"
}

// serverAdvice says how to look at the resolver itself.
func (n dnsName) serverAdvice() string {
	if n.config.ClusterDomain == "" {
		return "Look at the resolver's log, and at the servers that it forwards to."
	}
	return "Look at the cluster's DNS pods, and at the servers that they forward to:" +
		commandLine("kubectl logs -n kube-system -l k8s-app=kube-dns --prefix --tail=50")
}
