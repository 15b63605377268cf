package connect

import (
	"math"
	"slices"
	"strings"
	"testing"

	"podtriage/checks/internal/shared/catalog/catalogtest"
	"podtriage/checks/internal/shared/id"
	"podtriage/checks/internal/shared/network"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

const connectTestTarget = "10.2.0.2:8000"

// connectSample is a finished sample with lost SYNs spread evenly.
func connectSample(attempts, lost int) record.ConnectTarget {
	return record.ConnectTarget{
		Target: connectTestTarget, Address: connectTestTarget, Role: record.ConnectNamed, Scope: record.ConnectPrivate,
		Done: true, Planned: attempts, Attempts: attempts, Clean: attempts - lost, SYNLost: lost, P50MS: 0.4,
		FirstTrouble: min(lost, 1), TroubleRuns: lost, Loss: record.ConnectLoss{SYNs: lost, Gaps: []int{lost}},
	}
}

func connectControlSample(lost int) record.ConnectTarget {
	t := connectSample(300, lost)
	t.Target, t.Address, t.Role = "10.96.0.1:443", "10.96.0.1:443", record.ConnectControl
	return t
}

func connectSnapshot(targets ...record.ConnectTarget) record.Snapshot {
	return record.Snapshot{Connect: &record.Connect{ScheduleMS: []float64{1000, 3000, 7000}, TimeoutMS: 3500, Targets: targets}}
}

// connectResult gives the zero Result when the check is silent.
func connectResult(s record.Snapshot, id string) report.Result {
	for _, r := range catalogtest.Evaluate(Rows(), s) {
		if r.ID == id && r.Subject == s.Connect.Targets[0].Target {
			return r
		}
	}
	return report.Result{}
}

func TestSYNLossVerdicts(t *testing.T) {
	changed := func(t record.ConnectTarget, change func(*record.ConnectTarget)) record.ConnectTarget {
		change(&t)
		return t
	}
	clean := connectSample(300, 0)
	for _, tc := range []struct {
		name   string
		target record.ConnectTarget
		want   report.Status
		says   string
	}{
		{"clean", clean, report.OK, "under 1%"},
		{"just enough", connectSample(299, 0), report.OK, "under 1%"},
		{"one too few", connectSample(298, 0), report.Unknown, "too few"},
		{"large", connectSample(10_000, 0), report.OK, "under 0.03%"},
		{"one gap", connectSample(300, 1), report.Warning, "1 of 300"},
		{"two gaps in a small sample", connectSample(20, 2), report.Warning, "10%"},
		{"three at 1%", connectSample(300, 3), report.Critical, "1.0%"},
		{"three under 1%", connectSample(301, 3), report.Warning, "3 of 301"},
		{"the last connect still waits", changed(connectSample(299, 0), func(t *record.ConnectTarget) { t.Done, t.InFlight = false, 1 }), report.Unknown, "so far"},
		{"the window closed on it", changed(connectSample(299, 0), func(t *record.ConnectTarget) { t.InFlight = 1 }), report.Unknown, "1 unanswered"},
		{"going on", changed(clean, func(t *record.ConnectTarget) { t.Done, t.Planned, t.InFlight = false, 0, 1 }), report.OK, "under 1%"},
		{"timeouts", changed(clean, func(t *record.ConnectTarget) { t.Attempts, t.TimedOut = 305, 5 }), report.Unknown, "timed out"},
		{"sidecar", changed(clean, func(t *record.ConnectTarget) { t.AnsweredBy = "127.0.0.1:15001" }), report.Unknown, "proxy"},
		{"TPROXY", changed(clean, func(t *record.ConnectTarget) { t.AnsweredBy = t.Address }), report.Unknown, "proxy"},
		{"not resolved yet", record.ConnectTarget{Target: "db:1"}, report.Unknown, "yet"},
	} {
		if got := connectResult(connectSnapshot(tc.target), "connect.syn-loss"); got.Status != tc.want || !strings.Contains(got.Summary, tc.says) {
			t.Errorf("%s: %s %q, want %s and %q", tc.name, got.Status, got.Summary, tc.want, tc.says)
		}
	}
}

func TestAHalfDoneCleanSampleIsNeverOK(t *testing.T) {
	target := connectSample(120, 0)
	target.Done, target.Planned = false, 300
	for _, r := range catalogtest.Evaluate(Rows(), connectSnapshot(target)) {
		if r.Status != report.Unknown {
			t.Errorf("%s is %s", r.ID, r.Status)
		}
	}
}

func TestLossBounds(t *testing.T) {
	// Two Wilson score intervals, and 1 - 0.05^(1/300).
	for _, tc := range []struct {
		lost, attempts int
		low, high      float64
	}{{81, 263, 0.2553, 0.3662}, {1, 29, 0.0061, 0.1718}, {0, 300, 0, 0.00994}} {
		if low, high := network.LossBounds(tc.lost, tc.attempts); math.Abs(low-tc.low) > 1e-4 || math.Abs(high-tc.high) > 1e-4 {
			t.Errorf("%d of %d: %.4f to %.4f", tc.lost, tc.attempts, low, high)
		}
	}
}

func TestInterceptionWithoutASocketList(t *testing.T) {
	target := connectSample(300, 0)
	target.AnswererError = "sock_diag: operation not permitted"
	if got := connectResult(connectSnapshot(target), "connect.intercepted").Status; got != report.Unknown {
		t.Errorf("quick answers: %s", got)
	}
	target.P50MS = 12
	if got := connectResult(connectSnapshot(target), "connect.intercepted").Status; got != report.OK {
		t.Errorf("answers from afar: %s", got)
	}
}

func TestSuspectsUseTheOtherProbes(t *testing.T) {
	onNode := func(conntrack record.Conntrack, notRandom int) record.Snapshot {
		s := connectSnapshot(connectSample(300, 9))
		s.Node = &record.Node{WatchedS: 6, Conntrack: &conntrack, SNAT: &record.SNAT{Total: 1, NotFullyRandom: notRandom}}
		return s
	}
	local := connectSample(300, 9)
	local.Scope = record.ConnectLocal
	overflowing := connectSnapshot(local)
	overflowing.Vitals = &record.Vitals{Sockets: &record.SocketVitals{Listeners: []record.ListenQueue{
		{Address: "0.0.0.0:8000", Backlog: 5, Overflows: 31, OwnOverflows: 9}, {Address: "0.0.0.0:8001", Overflows: 7},
	}}}
	for _, tc := range []struct {
		name        string
		snapshot    record.Snapshot
		cause, says string
		inDoubt     bool
	}{
		{"alone", connectSnapshot(connectSample(300, 9)), "snat", "race", true},
		{"control spared", connectSnapshot(connectSample(300, 9), connectControlSample(0)), "snat", "API Service", true},
		{"control suffers", connectSnapshot(connectSample(300, 9), connectControlSample(8)), "snat", "API Service", true},
		{"failed inserts", onNode(record.Conntrack{InsertFailed: 9, Drops: 9}, 1), "snat", "rose by 9", false},
		{"failed inserts, random ports", onNode(record.Conntrack{InsertFailed: 9, Drops: 9}, 0), "nat-ports", "rose by 9", false},
		{"no failed insert", onNode(record.Conntrack{Entries: 10, MaxEntries: 1000}, 1), "path-loss", "", true},
		{"full table", onNode(record.Conntrack{Drops: 9, Entries: 1000, MaxEntries: 1000}, 1), "conntrack-full", "1,000 of 1,000", false},
		{"overflows", overflowing, "accept-queue", "dropped 40 packets", false},
	} {
		got := connectResult(tc.snapshot, "connect.syn-loss")
		inDoubt := slices.ContainsFunc(got.Evidence, func(line string) bool { return strings.Contains(line, "cannot tell") })
		if first := got.Suspects[0]; first.Cause != tc.cause || !strings.Contains(first.Why, tc.says) || inDoubt != tc.inDoubt {
			t.Errorf("%s: %s (%s), in doubt %v", tc.name, first.Cause, first.Why, inDoubt)
		}
	}
}

// Without /proc/net/stat/nf_conntrack, as on Ubuntu, the counters take NET_ADMIN.
func TestCommandsForTheNodeCanReadConntrack(t *testing.T) {
	s := connectSnapshot(connectSample(300, 9), connectControlSample(8))
	suspects := connectResult(s, id.ConnectSYNLoss).Suspects
	if !slices.ContainsFunc(suspects, func(s report.Suspect) bool { return s.Cause == causeConntrackFull }) {
		t.Fatalf("suspects %v", suspects)
	}
	for _, suspect := range suspects {
		if strings.Contains(suspect.Confirm, "podtriage node") && !strings.Contains(suspect.Confirm, "--profile=netadmin") {
			t.Errorf("%s: %s", suspect.Cause, suspect.Confirm)
		}
	}
}

func TestServiceRanges(t *testing.T) {
	for api, want := range map[string]string{
		"10.96.0.1:443": "10.96.0.0/12", "10.43.0.1:443": "10.43.0.0/16", "10.0.0.1:443": "10.0.0.0/12",
		"34.118.224.1:443": "34.118.224.0/19", "[fd00:10:96::1]:443": "fd00:10:96::/64",
		"192.168.1.7:6443": "invalid Prefix", "api.example.com:443": "invalid Prefix",
	} {
		if got := network.ServiceRange(&record.Snapshot{Place: record.Place{APIService: api}}); got.String() != want {
			t.Errorf("%s: %s, want %s", api, got, want)
		}
	}
}
