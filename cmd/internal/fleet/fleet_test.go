package fleet

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"podtriage/checks"
	"podtriage/checks/report"
	"podtriage/cmd/internal/verdict"
	"podtriage/probes/record"
)

func member(name, node string, results ...report.Result) Member {
	return Member{Name: name, Node: node, Report: &report.Report{Complete: true, Results: results}}
}

// measured is a member whose results are the checks' own.
func measured(name, node string, snapshot record.Snapshot) Member {
	return Member{Name: name, Node: node, Report: new(checks.Evaluate(snapshot))}
}

func connects(attempts, lost int) record.Snapshot {
	return record.Snapshot{Connect: &record.Connect{Targets: []record.ConnectTarget{{
		Target: "db:5432", Role: record.ConnectNamed, Address: "10.0.0.9:5432", Scope: record.ConnectPrivate, Done: true,
		Attempts: attempts, Clean: attempts - lost, SYNLost: lost, Loss: record.ConnectLoss{SYNs: lost}, P50MS: 1,
	}}}}
}

// lookups are a default run's, of two names with two queries each.
func lookups(server string, each, stalled int) record.Snapshot {
	dns := &record.DNS{Config: record.DNSConfig{Servers: []string{server}, TimeoutS: 5}}
	for _, name := range []string{"db", "cache"} {
		dns.Names = append(dns.Names, record.DNSName{Name: name, Outcome: record.DNSAnswered, Done: true, Samples: []record.DNSSample{
			{Server: server, Mode: record.DNSPaired, Lookups: each, Stalled: stalled, Replies: 2*each - stalled, Lost: stalled},
		}})
	}
	return record.Snapshot{DNS: dns}
}

// sampled makes pods p0, p1, ... on the nodes that the letters name.
func sampled(nodes string, attempts int, lost ...int) Document {
	d := Document{Kind: "pod"}
	for i, node := range nodes {
		d.Members = append(d.Members, measured(fmt.Sprint("p", i), string(node), connects(attempts, lost[i])))
	}
	return Merge(d)
}

func TestLossStandsApartOnlyBeyondChance(t *testing.T) {
	for _, test := range []struct {
		nodes string
		lost  []int
		want  string
	}{
		{"aabbcc", []int{0, 0, 6, 5, 0, 0}, "Loss only on node b: 11 of 200 connects there, 0 of 400 elsewhere"},
		{"aabbcc", []int{1, 0, 9, 8, 0, 0}, "Loss mostly on node b: 17 of 200 connects there, 1 of 400 elsewhere"},
		{"aabbcc", []int{0, 0, 9, 0, 0, 0}, "Loss only in pod p2: 9 of 100 connects there, 0 of 500 elsewhere"},
		{"aaaaa", []int{0, 0, 0, 5, 0}, "Loss only in pod p3: 5 of 100 connects there, 0 of 400 elsewhere"},
		{"aaaaa", []int{0, 60, 0, 8, 0}, "Loss only in pods p1 and p3: 68 of 200 connects there, 0 of 300 elsewhere"},
		{"abcde", []int{0, 7, 0, 0, 0}, "Loss only in pod p1, the only one on node b: 7 of 100 connects there, 0 of 400 elsewhere"},
		{"aabbcc", []int{0, 0, 1, 1, 0, 0}, ""},
		{"aabbcc", []int{5, 4, 6, 5, 3, 7}, ""},
	} {
		if got := sampled(test.nodes, 100, test.lost...).Findings[0].StandsApart; got != test.want {
			t.Errorf("%s %v: got %q, want %q", test.nodes, test.lost, got, test.want)
		}
	}
}

func TestEvenLossRarelySinglesAnyoneOut(t *testing.T) {
	const fleets = 400
	random, blamed := rand.New(rand.NewPCG(1, 2)), 0
	for range fleets {
		lost := make([]int, 9)
		for range 1 + random.IntN(30) {
			lost[random.IntN(len(lost))]++
		}
		if sampled("aaabbbccc", 100, lost...).Findings[0].StandsApart != "" {
			blamed++
		}
	}
	if blamed > fleets*doubt {
		t.Errorf("%d of %d fleets with even loss got a culprit", blamed, fleets)
	}
}

func TestChanceIsTheBinomialTail(t *testing.T) {
	// Of the 1,024 ways to toss ten coins, 45 + 10 + 1 give eight heads or more.
	if got := chanceOfAtLeast(8, 10, 0.5); math.Abs(got-56.0/1024) > 1e-9 {
		t.Errorf("got %v", got)
	}
}

func TestSmallSamplesArePooled(t *testing.T) {
	d := sampled("aaaaa", 60, 0, 0, 0, 0, 0)
	if d.Status != report.OK || !strings.Contains(d.Findings[0].Summary, "0 of 300 connects") || d.ExitCode("unknown") != verdict.Passed {
		t.Errorf("300 clean connects: %s, %+v", d.Status, d.Findings)
	}
	if own := d.Members[0].Report.Results[0].Status; own != report.Unknown {
		t.Errorf("a pod's own report became %s", own)
	}
	d = sampled("aaaaa", 10, 0, 0, 0, 0, 0)
	if d.Status != report.Unknown || !strings.Contains(d.Findings[0].Fix, "-c 60 ") {
		t.Errorf("50 clean connects: %s, %+v", d.Status, d.Findings)
	}
	d = sampled("aaaaa", 60, 1, 1, 0, 1, 1)
	if d.Status != report.Critical || d.Findings[0].Figures["retransmitted"] != 4 || d.ExitCode(verdict.OnCritical) != verdict.Failed {
		t.Errorf("4 of 300 lost: %s, %+v", d.Status, d.Findings)
	}
}

func TestLuckyPodsAreNotCleared(t *testing.T) {
	for lost, want := range map[int]report.Status{1: report.Unknown, 9: report.OK} {
		if got := sampled("aaaaa", 100, lost, 0, 0, 0, 0).Members[1].Status; got != want {
			t.Errorf("beside a pod that lost %d, a clean one is %s, want %s", lost, got, want)
		}
	}
}

func TestOnlyASampleThatLacksNothingButSizeIsPooled(t *testing.T) {
	for name, spoil := range map[string]func(*record.Connect){
		"a sidecar answered": func(c *record.Connect) { c.Targets[0].AnsweredBy = "127.0.0.1:15001" },
		"some timed out":     func(c *record.Connect) { c.Targets[0].TimedOut, c.Targets[0].Attempts = 1, 201 },
		"some were left":     func(c *record.Connect) { c.Targets[0].InFlight = 1 },
		"a closed port answered": func(c *record.Connect) {
			c.Targets = append(c.Targets, record.ConnectTarget{Role: record.ConnectClosedPort, Address: "10.0.0.9:9", Attempts: 9, Clean: 9})
		},
	} {
		spoiled := connects(200, 0)
		spoil(spoiled.Connect)
		d := Merge(Document{Kind: "pod", Members: []Member{measured("a", "n", connects(200, 0)), measured("b", "n", spoiled)}})
		if slices.ContainsFunc(d.Findings, func(f Finding) bool { return f.Pooled }) || !d.Status.AtLeast(report.Unknown) {
			t.Errorf("%s: %s, %+v", name, d.Status, d.Findings)
		}
	}
}

func TestLookupsArePooledAsOnePodsAre(t *testing.T) {
	for _, test := range []struct {
		each, stalled int
		want          report.Status
		says          string
	}{
		{20, 0, report.OK, "0 of 320 queries"},
		{10, 0, report.Unknown, "dns db -c 20 after --"},
		{20, 1, report.Critical, "4 of 80 lookups"},
	} {
		d := Document{Kind: "pod"}
		for i := range 4 {
			d.Members = append(d.Members, measured(fmt.Sprint("p", i), "n", lookups(fmt.Sprintf("10.0.0.%d:53", i), test.each, test.stalled)))
		}
		d = Merge(d)
		if first := d.Findings[0]; d.Status != test.want || !strings.Contains(first.Summary+first.Fix, test.says) {
			t.Errorf("%+v: %s, %+v", test, d.Status, first)
		}
	}
}

func TestEqualFindingsAreGrouped(t *testing.T) {
	d := Document{Kind: "pod"}
	for i, status := range []report.Status{report.OK, report.OK, report.Warning, report.Critical, report.Unknown} {
		m := member(fmt.Sprint("p", i), "aabbc"[i:i+1], report.Result{ID: "http.probe", Subject: fmt.Sprintf("http://10.0.0.%d:80/", i), Status: status})
		m.IP = fmt.Sprint("10.0.0.", i)
		d.Members = append(d.Members, m)
	}
	d = Merge(d)
	first := d.Findings[0]
	if len(d.Findings) != 3 || first.Subject != "http://POD_IP:80/" || first.Example != "p3" || !slices.Equal(first.Members, []string{"p2", "p3"}) {
		t.Errorf("%+v", d.Findings)
	}
	// The pod that could not look is not counted as clear.
	if want := "Seen only on node b; not in 2 other pods"; first.StandsApart != want {
		t.Errorf("got %q, want %q", first.StandsApart, want)
	}
}

func TestAMissingReportIsNeverHealthy(t *testing.T) {
	d := Merge(Document{Kind: "pod", Members: []Member{measured("a", "n", connects(300, 0)), {Name: "b", Error: "gone"}}})
	if d.Status != report.Unknown || d.Complete || d.Examined() != 1 || d.ExitCode(verdict.OnCritical) != verdict.Incomplete || d.Findings[0].Status != report.OK {
		t.Errorf("%+v", d)
	}
}

// A fault at the server hits every client, so it cannot explain loss that other nodes are spared.
func TestSuspectsFollowTheSpread(t *testing.T) {
	causes := func(lost ...int) (causes []string) {
		d := Document{Kind: "pod"}
		for i, node := range "aabb" {
			s := connects(100, lost[i])
			s.Connect.TimeoutMS = 3500
			s.Connect.Targets[0].FirstTrouble = 2
			s.Connect.Targets[0].TroubleRuns = lost[i]
			d.Members = append(d.Members, measured(fmt.Sprint("p", i), string(node), s))
		}
		for _, suspect := range Merge(d).Findings[0].Suspects {
			causes = append(causes, suspect.Cause)
		}
		return causes
	}
	if got := causes(20, 20, 20, 20); got[0] != "dead-endpoint" {
		t.Errorf("loss in every pod: %v", got)
	}
	if got := causes(0, 0, 20, 20); got[0] != "path-loss" || slices.Contains(got, "dead-endpoint") || slices.Contains(got, "accept-queue") {
		t.Errorf("loss on one node: %v", got)
	}
}
