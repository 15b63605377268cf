package node

import (
	"slices"
	"strings"
	"testing"

	"podtriage/checks/report"
	"podtriage/probes/record"
)

func nodeSnapshot(node record.Node) *record.Snapshot {
	node.Network, node.WatchedS = record.NetworkOfNode, 10
	return &record.Snapshot{Node: &node}
}

// A full table cannot be staged in a namespace: its limit is the whole machine's.
func TestNodeConntrackVerdicts(t *testing.T) {
	for name, test := range map[string]struct {
		conntrack record.Conntrack
		want      report.Status
	}{
		"failures long ago":         {record.Conntrack{InsertFailedBefore: 9000, Entries: 79}, report.OK},
		"one failure":               {record.Conntrack{InsertFailed: 1, Drops: 1}, report.Warning},
		"one a second":              {record.Conntrack{InsertFailed: 10, Drops: 10}, report.Critical},
		"clashes that were settled": {record.Conntrack{InsertFailed: 50}, report.Info},
		"crowded":                   {record.Conntrack{Entries: 80}, report.Warning},
		"full":                      {record.Conntrack{Entries: 100, Drops: 4}, report.Critical},
		"crowded, and another drop": {record.Conntrack{Entries: 85, Drops: 1}, report.Warning},
		"evicting":                  {record.Conntrack{Entries: 60, EarlyDrops: 1}, report.Critical},
		"a drop with room left":     {record.Conntrack{Entries: 5, Drops: 1}, report.Info},
		"unread":                    {record.Conntrack{Unread: "denied"}, report.Unknown},
		"unread but crowded":        {record.Conntrack{Unread: "denied", Entries: 99}, report.Warning},
	} {
		test.conntrack.MaxEntries = 100
		if got := judgeConntrack(nodeSnapshot(record.Node{Conntrack: &test.conntrack})); got.Status != test.want {
			t.Errorf("%s: got %s (%s), want %s", name, got.Status, got.Summary, test.want)
		}
	}
}

func TestNodeExecLoadVerdicts(t *testing.T) {
	systemd := func(own, children float64) []record.DaemonCPU {
		return []record.DaemonCPU{{Name: "systemd", CPUMS: own, ChildrenCPUMS: children}}
	}
	for name, test := range map[string]struct {
		load record.ExecLoad
		want report.Status
	}{
		"quiet":                        {record.ExecLoad{Daemons: systemd(100, 0)}, report.OK},
		"a few execs":                  {record.ExecLoad{Execs: 49}, report.Info},
		"many":                         {record.ExecLoad{Execs: 50}, report.Warning},
		"few, but we were held up":     {record.ExecLoad{Execs: 10, BlindS: 4}, report.Unknown},
		"systemd near one core":        {record.ExecLoad{Execs: 150, Daemons: systemd(9400, 0)}, report.Critical},
		"systemd reaped a long runner": {record.ExecLoad{Daemons: systemd(100, 900000)}, report.OK},
	} {
		if got := judgeExecLoad(nodeSnapshot(record.Node{ExecLoad: &test.load})); got.Status != test.want {
			t.Errorf("%s: got %s (%s), want %s", name, got.Status, got.Summary, test.want)
		}
	}
}

func TestARuleForEachPodLeavesACalmNodeBrief(t *testing.T) {
	rules := slices.Repeat([]record.SNATRule{{Chain: "CNI-1", Comment: strings.Repeat("f", 64)}}, 30)
	result := judgeSNATRules(nodeSnapshot(record.Node{SNAT: &record.SNAT{Total: 30, NotFullyRandom: 30, Rules: rules}}))
	if text := strings.Join(result.Evidence, "\n"); result.Status != report.Info || !strings.Contains(text, "And 27 more") || strings.Contains(text, rules[0].Comment) {
		t.Errorf("%s:\n%s", result.Status, text)
	}
}

func TestNodeSaysOnlyAlarmsWhileItWatches(t *testing.T) {
	s := nodeSnapshot(record.Node{Conntrack: &record.Conntrack{}})
	s.Progress = []record.Progress{{Sensor: record.SensorNode, State: record.Running, Fraction: 0.5}}
	if got := onNode(judgeConntrack)(s); len(got) > 0 {
		t.Errorf("half-way through a calm watch: %+v", got)
	}
	s.Node.Conntrack = &record.Conntrack{InsertFailed: 1, Drops: 1}
	if got := onNode(judgeConntrack)(s); len(got) != 1 {
		t.Errorf("after a failed insert: %+v", got)
	}
}

func TestFewExecsAreTooManyForASlowNode(t *testing.T) {
	load := &record.ExecLoad{Execs: 10, Daemons: []record.DaemonCPU{{Name: "shims", CPUMS: 5000, ChildrenCPUMS: 8000}}}
	for cpus, want := range map[int]report.Status{2: report.Warning, 32: report.Info} {
		if got := judgeExecLoad(nodeSnapshot(record.Node{ExecLoad: load, Pods: &record.PodLoad{CPUs: cpus}})); got.Status != want {
			t.Errorf("1.3 cores of %d: got %s (%s), want %s", cpus, got.Status, got.Summary, want)
		}
	}
}
