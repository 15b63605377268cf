package checks

import (
	"slices"
	"strings"
	"testing"

	"podtriage/probes"
)

func nodeSnapshot(node probes.Node) *probes.Snapshot {
	node.Network, node.WatchedS = probes.NetworkOfNode, 10
	return &probes.Snapshot{Node: &node}
}

// A full table cannot be staged in a namespace: its limit is the whole machine's.
func TestNodeConntrackVerdicts(t *testing.T) {
	for name, test := range map[string]struct {
		conntrack probes.Conntrack
		want      Status
	}{
		"failures long ago":         {probes.Conntrack{InsertFailedBefore: 9000, Entries: 79}, OK},
		"one failure":               {probes.Conntrack{InsertFailed: 1, Drops: 1}, Warning},
		"one a second":              {probes.Conntrack{InsertFailed: 10, Drops: 10}, Critical},
		"clashes that were settled": {probes.Conntrack{InsertFailed: 50}, Info},
		"crowded":                   {probes.Conntrack{Entries: 80}, Warning},
		"full":                      {probes.Conntrack{Entries: 100, Drops: 4}, Critical},
		"crowded, and another drop": {probes.Conntrack{Entries: 85, Drops: 1}, Warning},
		"evicting":                  {probes.Conntrack{Entries: 60, EarlyDrops: 1}, Critical},
		"a drop with room left":     {probes.Conntrack{Entries: 5, Drops: 1}, Info},
		"unread":                    {probes.Conntrack{Unread: "denied"}, Unknown},
		"unread but crowded":        {probes.Conntrack{Unread: "denied", Entries: 99}, Warning},
	} {
		test.conntrack.MaxEntries = 100
		if got := judgeConntrack(nodeSnapshot(probes.Node{Conntrack: &test.conntrack})); got.Status != test.want {
			t.Errorf("%s: got %s (%s), want %s", name, got.Status, got.Summary, test.want)
		}
	}
}

func TestNodeExecLoadVerdicts(t *testing.T) {
	systemd := func(own, children float64) []probes.DaemonCPU {
		return []probes.DaemonCPU{{Name: "systemd", CPUMS: own, ChildrenCPUMS: children}}
	}
	for name, test := range map[string]struct {
		load probes.ExecLoad
		want Status
	}{
		"quiet":                        {probes.ExecLoad{Daemons: systemd(100, 0)}, OK},
		"a few execs":                  {probes.ExecLoad{Execs: 49}, Info},
		"many":                         {probes.ExecLoad{Execs: 50}, Warning},
		"few, but we were held up":     {probes.ExecLoad{Execs: 10, BlindS: 4}, Unknown},
		"systemd near one core":        {probes.ExecLoad{Execs: 150, Daemons: systemd(9400, 0)}, Critical},
		"systemd reaped a long runner": {probes.ExecLoad{Daemons: systemd(100, 900000)}, OK},
	} {
		if got := judgeExecLoad(nodeSnapshot(probes.Node{ExecLoad: &test.load})); got.Status != test.want {
			t.Errorf("%s: got %s (%s), want %s", name, got.Status, got.Summary, test.want)
		}
	}
}

func TestARuleForEachPodLeavesACalmNodeBrief(t *testing.T) {
	rules := slices.Repeat([]probes.SNATRule{{Chain: "CNI-1", Comment: strings.Repeat("f", 64)}}, 30)
	result := judgeSNATRules(nodeSnapshot(probes.Node{SNAT: &probes.SNAT{Total: 30, NotFullyRandom: 30, Rules: rules}}))
	if text := strings.Join(result.Evidence, "\n"); result.Status != Info || !strings.Contains(text, "And 27 more") || strings.Contains(text, rules[0].Comment) {
		t.Errorf("%s:\n%s", result.Status, text)
	}
}

func TestNodeSaysOnlyAlarmsWhileItWatches(t *testing.T) {
	s := nodeSnapshot(probes.Node{Conntrack: &probes.Conntrack{}})
	s.Progress = []probes.Progress{{Probe: probes.ProbeNode, State: probes.Running, Fraction: 0.5}}
	if got := onNode(judgeConntrack)(s); len(got) > 0 {
		t.Errorf("half-way through a calm watch: %+v", got)
	}
	s.Node.Conntrack = &probes.Conntrack{InsertFailed: 1, Drops: 1}
	if got := onNode(judgeConntrack)(s); len(got) != 1 {
		t.Errorf("after a failed insert: %+v", got)
	}
}
