package dns

import (
	"fmt"
	"slices"
	"strings"

	"podtriage/checks/internal/advice"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

// slowDNSMS is far above the latency of a cached reply. All lookups of a sample but the first should be cached.
const slowDNSMS = 100

func evaluateDNSAnswers(s *record.Snapshot) []report.Result {
	if s.DNS == nil || len(s.DNS.Names) > 0 || !s.Request.Named(record.SensorDNS) {
		return eachDNSName(judgeDNSAnswer)(s)
	}
	result := report.Result{
		Subject: "resolv.conf", Status: report.Unknown, Unexamined: true, Summary: "No name was given, so nothing was looked up",
		Fix: advice.Step(s, "Name one that the app uses", advice.Here.Run("dns", "NAME")),
	}
	if s.Place.InPod {
		result.Evidence = []string{"The search list is not a cluster's, as with dnsPolicy Default, so the API Service has no name here."}
	}
	return []report.Result{result}
}

func judgeDNSAnswer(n dnsName) (report.Result, bool) {
	switch {
	case n.Local:
		result := report.Result{
			Status: report.Skipped, Summary: "It needs no DNS: it is an address, or is in /etc/hosts", Evidence: n.addressLine(),
		}
		return result, n.snapshot.Request.Named(record.SensorDNS)
	case n.Outcome == record.DNSPending && !n.Done:
		return report.Result{}, false
	case n.Outcome != record.DNSAnswered:
		return n.unresolved(), true
	}
	findings := slices.Concat(n.serverFindings(), n.ignoredTypeFindings(), n.stepFindings())
	if len(findings) == 0 {
		if !n.Done {
			return report.Result{}, false
		}
		findings = []report.Result{{Status: report.OK, Summary: "It resolves to " + strings.Join(n.Addresses, ", ")}}
	}
	slices.SortStableFunc(findings, func(a, b report.Result) int { return a.Status.Compare(b.Status) })
	result := findings[0]
	for _, other := range findings[1:] {
		result.Evidence = append(result.Evidence, "Also: "+other.Summary+".")
	}
	result.Figures = report.Figures{"dead_servers": 0, "failed_replies": 0, "slow_lookups": 0}
	for _, server := range slices.Backward(n.servers()) {
		result.Figures["failed_replies"] += float64(server.Failed)
		result.Figures["slow_lookups"] += float64(server.Slow)
		if n.dead(server) {
			result.Figures["dead_servers"]++
		} else if server.Replies > 0 {
			result.Figures["median_ms"] = server.MedianMS
		}
	}
	return result, true
}

func (n dnsName) addressLine() []string {
	if len(n.Addresses) == 0 {
		return nil
	}
	return []string{"It stands for " + strings.Join(n.Addresses, ", ") + "."}
}

func (n dnsName) unresolved() report.Result {
	result := report.Result{Status: report.Critical, Evidence: n.queryTable()}
	reach := "Check that the server runs, and that UDP and TCP port 53 are open to it."
	if n.inCluster() {
		reach = "Check that the DNS pods run, and that no NetworkPolicy blocks egress to them over UDP or TCP. " +
			"A policy sees the pods' own port: " + dnsPodPorts + "." + advice.Line(n.snapshot, n.dnsPods())
	}
	switch n.Outcome {
	case record.DNSPending, record.DNSNotSent:
		result.Status = report.Unknown
		result.Unexamined = n.snapshot.Request.Named(record.SensorDNS)
		result.Summary = "The lookup could not be finished" + n.firstError()
		result.Fix = advice.Step(n.snapshot, "Look at it alone", n.rerun())
	case record.DNSNoName:
		result.Summary = "The name does not exist (NXDOMAIN)"
		result.Fix = "Check its spelling."
		if n.inCluster() {
			result.Fix += " A Service in another namespace is NAME.NAMESPACE, and a headless one has a name only while a pod is ready."
		}
	case record.DNSEmpty:
		result.Summary = "The name exists, but has no address of the kind asked for"
		result.Fix = "Add an A or AAAA record for it, or leave out -4 and -6."
	case record.DNSLost:
		result.Summary = "The lookup fails: no reply from " + n.serverNames()
		result.Fix = reach
		if slices.ContainsFunc(n.queries(), func(q record.DNSQuery) bool { return isDNSReply(q.Outcome) }) {
			result.Summary = "The lookup fails: " + n.serverNames() + " replies to some of its queries, and never to others"
			result.Fix = n.serverAdvice()
		}
	case record.DNSUnreachable:
		result.Summary = "The lookup fails: " + n.serverNames() + " cannot be reached" + n.firstError()
		result.Fix = reach
	case record.DNSTruncated:
		result.Summary = "The lookup fails: the reply is truncated, and TCP to the server fails" + n.firstError()
		result.Fix = "Open TCP port 53 to the resolver beside UDP, in each NetworkPolicy and firewall on the way."
		if n.inCluster() {
			result.Fix += " A policy sees the DNS pods' own port: " + dnsPodPorts + "."
		}
	default:
		result.Summary = fmt.Sprintf("The lookup fails with %s from %s", n.Outcome, n.serverNames())
		result.Fix = n.serverAdvice()
	}
	return result
}

func (n dnsName) firstError() string {
	for _, q := range n.queries() {
		if q.Error != "" {
			return " (" + q.Error + ")"
		}
	}
	return ""
}

// serverFindings are the faults of single servers, for a name that does resolve.
func (n dnsName) serverFindings() []report.Result {
	var findings []report.Result
	for _, server := range n.servers() {
		name := dnsServerName(server.Server)
		add := func(status report.Status, fix, format string, args ...any) {
			findings = append(findings, report.Result{Status: status, Summary: name + " " + fmt.Sprintf(format, args...), Fix: fix})
		}
		if n.dead(server) {
			// Until the end, its other lookups may still get a reply.
			if n.Done {
				findings = append(findings, n.deadServer(server))
			}
			continue
		}
		of := " of " + human.Plural(server.Lookups, "lookup")
		if server.Failed > 0 {
			add(report.Warning, n.serverAdvice(), "gave %s in %s of %s replies",
				server.Failure, human.Count(server.Failed), human.Count(server.Replies))
		}
		if server.Unreachable > 0 {
			add(report.Warning, n.serverAdvice(), "could not be reached in %s", human.Count(server.Unreachable)+of)
		}
		if server.NoAddress > 0 {
			add(report.Warning, "Every server of resolv.conf, and every replica behind one, must know the same names: "+
				"musl asks all at once and takes the first reply.",
				"did not know the name in %s", human.Count(server.NoAddress)+of)
		}
		switch {
		case server.Standby: // its cache is cold, and the app does not wait for it
		case server.Slow > 0:
			add(report.Warning, n.serverAdvice(), "is slow: it took 1 s or more in %s, and up to %s; its median reply takes %s",
				human.Count(server.Slow)+of, human.Millis(server.MaxMS), human.Millis(server.MedianMS))
		case server.MedianMS >= slowDNSMS && n.Done:
			add(report.Info, n.serverAdvice(), "is slow: its median reply takes %s", human.Millis(server.MedianMS))
		}
	}
	return findings
}

func (n dnsName) deadServer(server record.DNSSample) report.Result {
	name := dnsServerName(server.Server)
	result := report.Result{
		Status: report.Warning,
		Evidence: []string{
			fmt.Sprintf("It replied to none of %s. Another server resolves the name.", human.Plural(server.Lookups, "lookup")),
		},
		Fix: "Bring " + name + " back, or take it out of resolv.conf.",
	}
	if n.inCluster() {
		result.Fix = "Bring " + name + " back, or take it out of the pod's dnsConfig, the kubelet's clusterDNS or the node's resolv.conf."
	}
	switch {
	case server.Standby:
		result.Summary = "The spare server " + name + " is dead"
	case server.Unreachable > 0:
		result.Summary = "The server " + name + " cannot be reached; lookups go on to the next one"
		result.Evidence = append(result.Evidence, fmt.Sprintf(
			"Hosts limit the rate of such refusals. A query that gets none stalls the app for %d s.", n.config.TimeoutS))
	default:
		result.Status = report.Critical
		result.Summary = fmt.Sprintf("The server %s is dead: each query that goes to it first stalls the app for %d s",
			name, n.config.TimeoutS)
	}
	return result
}

// ignoredTypeFindings is about a server that replies to A queries and to no AAAA query, or the other way round.
func (n dnsName) ignoredTypeFindings() []report.Result {
	// Two tries lost in a row can be bad luck. The sample then has replies of that type.
	const leastLost = 3
	if len(n.Steps) == 0 {
		return nil
	}
	// Only the step with the answer counts: a server can deny the other names for both types.
	queries := n.Steps[len(n.Steps)-1].Queries
	sample := sumSamples(n.Samples, func(record.DNSSample) bool { return true })
	for kind, sampled := range map[string]int{"A": sample.Replies - sample.AAAAReplies, "AAAA": sample.AAAAReplies} {
		lost, replies := 0, sampled
		for _, q := range queries {
			if q.Type == kind && q.Outcome == record.DNSLost {
				lost++
			} else if q.Type == kind && isDNSReply(q.Outcome) {
				replies++
			}
		}
		if replies == 0 && lost >= leastLost {
			return []report.Result{{
				Status: report.Critical, Evidence: n.queryTable(),
				Summary: fmt.Sprintf("%s queries get no reply, so each lookup stalls the app for %d s or more", kind, n.config.TimeoutS),
				Fix:     "Repair the server or firewall that drops them. " + n.serverAdvice(),
			}}
		}
	}
	return nil
}

// stepFindings lists faults at the search domains tried before the right one. glibc gets past them.
func (n dnsName) stepFindings() []report.Result {
	var findings []report.Result
	for _, step := range n.Steps {
		finding := report.Result{Status: report.Warning, Fix: n.searchFix()}
		switch step.Outcome {
		case record.DNSAnswered, record.DNSNoName, record.DNSPending:
			if !slices.ContainsFunc(step.Queries, func(q record.DNSQuery) bool { return q.Outcome == record.DNSTruncated }) {
				continue
			}
			finding = report.Result{Status: report.Info, Summary: "The reply is too large for UDP, and comes over TCP",
				Evidence: []string{"musl before 1.2.4 (Alpine before 3.18) does not ask again over TCP."}}
		case record.DNSEmpty:
			finding.Summary = "An empty answer for " + step.Name + " stops musl (Alpine) before it finds the name"
			finding.Evidence = []string{"The server says NOERROR with no address, where NXDOMAIN is right. glibc and Go search on."}
			finding.Fix = "Take that search domain out, or have its server answer NXDOMAIN. " + finding.Fix
		case record.DNSLost:
			finding.Summary = "No reply comes for " + step.Name + " on the way to the name"
		default:
			finding.Summary = fmt.Sprintf("%s gives %s on the way to the name", step.Name, step.Outcome)
			finding.Evidence = []string{"glibc gets past that; musl (Alpine) fails the lookup."}
		}
		findings = append(findings, finding)
	}
	return findings
}
