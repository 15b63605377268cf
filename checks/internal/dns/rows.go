package dns

import (
	"fmt"

	"podtriage/checks/internal/budget"
	"podtriage/checks/internal/shared/catalog"
	"podtriage/checks/internal/shared/id"
	"podtriage/checks/internal/shared/network"
	"podtriage/checks/internal/shared/phrase"
	"podtriage/checks/report"
	"podtriage/internal/display"
	"podtriage/internal/method"
	"podtriage/probes/record"
)

// Rows lists this package's checks.
func Rows(pod *budget.Pod) []catalog.Row {
	return []catalog.Row{{
		Check: report.Check{
			ID: id.DNSAnswer, Title: "Wrong or missing DNS answers", Subject: "the name",
			Cause: report.CauseDNS, Topic: "DNS",
			Sensor: record.SensorDNS, Panel: display.DNS, Window: lookupsSent,
			Doc: "The name is looked up as glibc does it, down the search list, and then again and again at each server of resolv.conf. " +
				"That shows a dead server among several, error codes, a name that does not exist, " +
				"a truncated reply that TCP cannot complete, and an empty answer at which musl (Alpine) stops searching.\n\n" +
				"An IP address or a name in /etc/hosts needs no DNS, and none is asked.",
			Verdicts: fmt.Sprintf("Critical when the name does not resolve, a server that is asked first never replies, "+
				"or AAAA queries get no reply. "+
				"Warning for a dead spare server, a server that fails some lookups, a search step that fails or stops musl, "+
				"or any reply of %s or more from a server in use. Info for a median of %s or more, or a reply that needs TCP.",
				phrase.Duration(method.SlowDNSReply), phrase.Millis(slowDNSMS)),
			Figures: []report.FigureDoc{
				{
					Name: "dead_servers", Kind: report.Level, Worse: report.Higher, Noise: report.Exact,
					Meaning: "servers that replied to nothing",
				},
				{Name: "failed_replies", Kind: report.Count, Meaning: "replies of the sample with an error code such as SERVFAIL"},
				{
					Name: "slow_lookups", Kind: report.Count, Worse: report.Higher,
					Meaning: "lookups with a reply that took " + phrase.Duration(method.SlowDNSReply) +
						" or more, apart from any pause of podtriage itself",
				},
				{Name: "median_ms", Kind: report.Time, Meaning: "the median time of a reply from the first server that replied"},
			},
		},
		Evaluate: evaluateDNSAnswers,
	}, {
		Check: report.Check{
			ID: id.DNSLoss, Title: "Lost DNS replies", Subject: "the name",
			Cause: report.CauseDNS, Topic: "DNS",
			Sensor: record.SensorDNS, Panel: display.DNS, Demo: "dns", Window: lookupsSent, Pool: lossPool(),
			Doc: fmt.Sprintf("When a query or its reply is lost, the C library waits for its timeout, 5 s by default. "+
				"Lookups are sent on schedule whatever is still awaited, and each query gets that timeout (%s at most), "+
				"so a slow reply is not loss.\n\n"+
				"Half of the lookups send A and AAAA together from one socket, as glibc and musl do; the others send one after the other. "+
				"Loss in pairs alone points to a race in the node's connection tracking.",
				phrase.Duration(method.LongestDNSWait)),
			Verdicts: fmt.Sprintf("Any lost reply is a warning. %d or more stalled lookups that are at least %s of all are critical. "+
				"Info when only pairs lose and resolv.conf already avoids pairs. "+
				"A clean sample is ok when it puts the loss of queries under %s, which takes %d replies from each server in use, "+
				"for all names together. A smaller one is unknown.",
				criticalDNSStalls, phrase.Percent(network.TolerableLoss), phrase.Percent(network.TolerableLoss), network.CleanSample()),
			Figures: []report.FigureDoc{
				{Name: "lookups", Kind: report.Count, Noise: report.Incidental, Meaning: "lookups sent, without those to a dead server"},
				{Name: "stalled", Kind: report.OutOf, Of: "lookups", Worse: report.Higher, Meaning: "lookups that lost a reply"},
				{
					Name: "paired_lookups", Kind: report.OutOf, Of: "lookups", Noise: report.Incidental,
					Meaning: "lookups that sent A and AAAA together",
				},
				{
					Name: "paired_stalled", Kind: report.OutOf, Of: "paired_lookups",
					Worse: report.Higher, Meaning: "those of them that lost a reply",
				},
				{
					Name: "lost_replies", Kind: report.OutOf, Of: "lookups", Worse: report.Higher,
					Meaning: "queries with no reply, also on the way down the search list; " +
						"a step that never gets one is left to dns.answer",
				},
				{
					Name: "unfinished", Kind: report.Count,
					Meaning: "lookups that could not be sent, or awaited to the end; they are in no other figure",
				},
				{
					Name: "stall_ms", Kind: report.Time, Noise: report.Exact,
					Meaning: "what each loss costs the app: the timeout of resolv.conf",
				},
			},
		},
		Evaluate: eachDNSName(judgeDNSLoss),
	}, {
		Check: report.Check{
			ID: id.DNSSearchPath, Title: "Queries wasted on the search list", Subject: "the name",
			Cause: report.CauseDNS, Topic: "DNS",
			Sensor: record.SensorDNS, Panel: display.DNS, Demo: "dns",
			Doc: "A name with fewer dots than ndots is tried under each search domain first. " +
				"With a pod's ndots:5 and three search domains, an outside name costs 8 queries where 2 would do. " +
				"The result lists each query with its answer code and time.",
			Verdicts: fmt.Sprintf("Info when queries are wasted. Warning when they take %s or more, and critical at %s, "+
				"in the fastest of %d lookups. Unknown when pauses of podtriage itself could account for that time. "+
				"In a full run, the API Service's name is ok unless it is critical.",
				phrase.Millis(slowSearchMS), phrase.Millis(criticalSearchMS), method.SearchWalks),
			Figures: []report.FigureDoc{
				{Name: "queries", Kind: report.Level, Noise: report.Exact, Meaning: "the queries of one lookup"},
				{
					Name: "wasted_queries", Kind: report.Level, Worse: report.Higher, Noise: report.Exact,
					Meaning: "those for names that did not have the answer",
				},
				{Name: "wasted_ms", Kind: report.Time, Meaning: "the time that they took"},
			},
		},
		Evaluate: eachDNSName(judgeSearchPath),
	}, lookupsRow(pod)}
}

func lookupsSent(s *record.Snapshot, name string) float64 {
	lookups := 0
	for _, sample := range samplesOf(s, name) {
		lookups += sample.Lookups
	}
	return float64(lookups)
}
