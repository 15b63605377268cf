package checks

import (
	"strings"
	"testing"

	"podtriage/probes"
)

// dnsSnapshot has a resolved name for each list of samples.
func dnsSnapshot(samples ...[]probes.DNSSample) probes.Snapshot {
	dns := &probes.DNS{Config: probes.DNSConfig{Servers: []string{"10.0.0.1:53"}, TimeoutS: 5, Attempts: 2, Mode: probes.DNSPaired}}
	for i, list := range samples {
		dns.Names = append(dns.Names, probes.DNSName{Name: string(rune('a' + i)), Outcome: probes.DNSAnswered, Samples: list, Done: true})
	}
	return probes.Snapshot{DNS: dns}
}

// dnsHalves is so many paired lookups, as many serial ones, and the stalls of each.
func dnsHalves(lookups, pairedStalls, serialStalls int) []probes.DNSSample {
	half := func(mode probes.DNSMode, stalls int) probes.DNSSample {
		return probes.DNSSample{
			Server: "10.0.0.1:53", Mode: mode, Lookups: lookups, Stalled: stalls,
			Replies: 2*lookups - stalls, AAAAReplies: lookups - stalls, Lost: stalls, AAAALost: stalls,
		}
	}
	return []probes.DNSSample{half(probes.DNSPaired, pairedStalls), half(probes.DNSSerial, serialStalls)}
}

func TestDNSLossVerdicts(t *testing.T) {
	unfinished := dnsHalves(100, 0, 0)
	unfinished[0].Unfinished = 1
	spare := append(dnsHalves(75, 0, 0), probes.DNSSample{Server: "10.0.0.2:53", Standby: true, Lookups: 10, Stalled: 4, Replies: 16, AAAAReplies: 8, Lost: 4})
	for name, test := range map[string]struct {
		snapshot probes.Snapshot
		status   Status
		says     string
	}{
		"300 replies":              {dnsSnapshot(dnsHalves(75, 0, 0)), OK, "0 of 300"},
		"296 replies":              {dnsSnapshot(dnsHalves(74, 0, 0)), Unknown, "too few to rule out 1%"},
		"names count together":     {dnsSnapshot(dnsHalves(38, 0, 0), dnsHalves(38, 0, 0)), OK, "152 of those"},
		"but not with a lossy one": {dnsSnapshot(dnsHalves(38, 0, 0), dnsHalves(80, 1, 0)), Unknown, "0 of 152"},
		"a reply still awaited":    {dnsSnapshot(unfinished), Unknown, "awaited"},
		"two stalls":               {dnsSnapshot(dnsHalves(75, 1, 1)), Warning, "lost too"},
		"three stalls, under 1%":   {dnsSnapshot(dnsHalves(151, 2, 1)), Warning, "3 of 302"},
		"four pairs may be chance": {dnsSnapshot(dnsHalves(75, 4, 0)), Critical, "too few to tell"},
		"five pairs are not":       {dnsSnapshot(dnsHalves(75, 5, 0)), Critical, "points to the conntrack race"},
		"loss at a spare alone":    {dnsSnapshot(spare), Warning, "(a spare)"},
	} {
		got := eachDNSName(judgeDNSLoss)(&test.snapshot)[0]
		if text := got.Summary + strings.Join(got.Evidence, " "); got.Status != test.status || !strings.Contains(text, test.says) {
			t.Errorf("%s: got %s, %s; want %s and %q", name, got.Status, text, test.status, test.says)
		}
	}
}
