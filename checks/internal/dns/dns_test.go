package dns

import (
	"strings"
	"testing"

	"podtriage/checks/report"
	"podtriage/probes/record"
)

// dnsSnapshot has a resolved name for each list of samples.
func dnsSnapshot(samples ...[]record.DNSSample) record.Snapshot {
	dns := &record.DNS{Config: record.DNSConfig{Servers: []string{"10.0.0.1:53"}, TimeoutS: 5, Attempts: 2, Mode: record.DNSPaired}}
	for i, list := range samples {
		dns.Names = append(dns.Names, record.DNSName{Name: string(rune('a' + i)), Outcome: record.DNSAnswered, Samples: list, Done: true})
	}
	return record.Snapshot{DNS: dns}
}

// dnsHalves is so many paired lookups, as many serial ones, and the stalls of each.
func dnsHalves(lookups, pairedStalls, serialStalls int) []record.DNSSample {
	half := func(mode record.DNSMode, stalls int) record.DNSSample {
		return record.DNSSample{
			Server: "10.0.0.1:53", Mode: mode, Lookups: lookups, Stalled: stalls,
			Replies: 2*lookups - stalls, AAAAReplies: lookups - stalls, Lost: stalls, AAAALost: stalls,
		}
	}
	return []record.DNSSample{half(record.DNSPaired, pairedStalls), half(record.DNSSerial, serialStalls)}
}

func TestDNSLossVerdicts(t *testing.T) {
	unfinished := dnsHalves(100, 0, 0)
	unfinished[0].Unfinished = 1
	spare := append(dnsHalves(75, 0, 0), record.DNSSample{Server: "10.0.0.2:53", Standby: true, Lookups: 10, Stalled: 4, Replies: 16, AAAAReplies: 8, Lost: 4})
	for name, test := range map[string]struct {
		snapshot record.Snapshot
		status   report.Status
		says     string
	}{
		"300 replies":                      {dnsSnapshot(dnsHalves(75, 0, 0)), report.OK, "0 of 300"},
		"296 replies":                      {dnsSnapshot(dnsHalves(74, 0, 0)), report.Unknown, "too few to rule out 1%"},
		"names count together":             {dnsSnapshot(dnsHalves(38, 0, 0), dnsHalves(38, 0, 0)), report.OK, "152 of those"},
		"but not with a lossy one":         {dnsSnapshot(dnsHalves(38, 0, 0), dnsHalves(80, 1, 0)), report.Unknown, "0 of 152"},
		"a reply still awaited":            {dnsSnapshot(unfinished), report.Unknown, "awaited"},
		"two stalls":                       {dnsSnapshot(dnsHalves(75, 1, 1)), report.Warning, "lost too"},
		"three stalls, under 1%":           {dnsSnapshot(dnsHalves(151, 2, 1)), report.Warning, "3 of 302"},
		"four pairs may be chance":         {dnsSnapshot(dnsHalves(75, 4, 0)), report.Critical, "too few to tell"},
		"one stray loss beside many pairs": {dnsSnapshot(dnsHalves(150, 15, 1)), report.Critical, "points to the conntrack race"},
		"several stray losses":             {dnsSnapshot(dnsHalves(150, 15, 5)), report.Critical, "does not explain it"},
		"five pairs are not":               {dnsSnapshot(dnsHalves(75, 5, 0)), report.Critical, "points to the conntrack race"},
		"loss at a spare alone":            {dnsSnapshot(spare), report.Warning, "(a spare)"},
	} {
		got := eachDNSName(judgeDNSLoss)(&test.snapshot)[0]
		if text := got.Summary + strings.Join(got.Evidence, " "); got.Status != test.status || !strings.Contains(text, test.says) {
			t.Errorf("%s: got %s, %s; want %s and %q", name, got.Status, text, test.status, test.says)
		}
	}
}

func TestLossAdviceSuitsEveryCluster(t *testing.T) {
	judge := func(samples []record.DNSSample) report.Result {
		s := dnsSnapshot(samples)
		s.Place = record.Place{InPod: true, APIService: "172.30.0.1:443"} // OpenShift's
		s.DNS.Config.Servers = []string{"172.30.0.10:53"}
		s.DNS.Config.ClusterDomain = "cluster.local"
		return eachDNSName(judgeDNSLoss)(&s)[0]
	}
	plain := judge(dnsHalves(75, 3, 3))
	if strings.Contains(plain.Fix, "kube-system") || !strings.Contains(plain.Fix, `clusterIP=="172.30.0.10"`) {
		t.Errorf("the DNS pods are not found by their Service's address: %s", plain.Fix)
	}
	if strings.Contains(plain.Fix, "dnsConfig") || !strings.Contains(strings.Join(plain.Evidence, " "), "again after 2.5") {
		t.Errorf("musl is not allowed for: %s %s", plain.Evidence, plain.Fix)
	}
	// Without /proc/net/stat/nf_conntrack, as on Ubuntu, insert_failed takes NET_ADMIN.
	if race := judge(dnsHalves(75, 6, 0)); !strings.Contains(race.Fix, "--profile=netadmin") {
		t.Errorf("the node's counters may be out of reach: %s", race.Fix)
	}
}
