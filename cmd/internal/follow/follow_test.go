package follow

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"podtriage/checks/report"
	"podtriage/internal/view"
	"podtriage/probes/record"
)

// shop is a cluster whose pods are named after their Service, as in api-0. A Service's address is NAME:80.
type shop map[string]report.Report

func (s shop) PodsBehind(_ context.Context, owner record.PeerOwner) (pods []Pod, _ error) {
	for i := 0; s[fmt.Sprint(owner.Service, "-", i)].Pod != ""; i++ {
		pods = append(pods, Pod{Name: fmt.Sprint(owner.Service, "-", i)})
	}
	return pods, nil
}

func (s shop) Examine(_ context.Context, pod Pod, _ int) (report.Report, error) {
	return s[pod.Name], nil
}

// add gives a pod whose requests take ms, of which 90% is a Service's, if it calls one.
func (s shop) add(name string, ms float64, calls string, cause report.Cause, status report.Status) {
	rep := report.Report{Pod: name, Status: status, Budgets: []report.Budget{{RequestMS: ms}}}
	peer := ""
	if calls != "" {
		peer = calls + ":80"
		rep.Budgets[0].Shares = []report.TimeShare{{Kind: report.SharePeer, Subject: peer, Share: 0.9}}
		rep.Measurements.PeerOwners = []record.PeerOwner{{Subject: peer, Service: calls, PodCount: 1}}
	}
	if cause != "" {
		rep.Results = []report.Result{{ID: "finding", Subject: peer, Status: status, Cause: cause}}
		rep.Diagnoses = []report.Diagnosis{{
			Cause: cause, Subject: peer, Status: status, Share: 0.9, Summary: "It has " + string(cause), Fix: "Mend " + name,
			Results: []report.ResultRef{{ID: "finding", Subject: peer}},
		}}
	}
	s[name] = rep
}

func (s shop) trace(t *testing.T) *report.Report {
	t.Helper()
	rep := s["web-0"]
	(&Tracer{Cluster: s, MaxPods: 10, Narrate: func(string) {}}).Trace(t.Context(), &rep)
	return &rep
}

func wantPath(t *testing.T, rep *report.Report, path string, entered int) {
	t.Helper()
	if got := view.PathText(rep); got != path || len(rep.Followed) != entered {
		t.Errorf("after %d pods, the path is %s\nwant %d and %s", len(rep.Followed), got, entered, path)
	}
}

func TestTheRootComesFirstAndSetsTheStatus(t *testing.T) {
	s := shop{}
	s.add("web-0", 5000, "api", report.CauseSlowDependency, report.Warning)
	for i := range 3 {
		s.add(fmt.Sprint("api-", i), 9000, "db", report.CauseSlowDependency, report.Warning)
	}
	s.add("db-0", 9000, "", report.CauseLock, report.Critical)
	rep := s.trace(t)
	wantPath(t, rep, "web-0 → Service api (3 of 3 pods, 90%) → Service db (90%) → lock", 4)
	d := rep.Diagnoses[0]
	if rep.Status != report.Critical || d.Subject != "api:80" || !strings.Contains(d.Summary, "In pod db-0: It has lock") || !strings.HasSuffix(d.Fix, "Mend db-0") {
		t.Errorf("%s: %+v", rep.Status, d)
	}
}

func TestOneLossyReplicaIsFoundFromTheSlowestRequestsAlone(t *testing.T) {
	s := shop{}
	s.add("web-0", 40, "api", "", report.OK)
	front := &s["web-0"].Budgets[0]
	front.Slowest = &report.SlowRequests{Fraction: 0.05, RequestMS: 700, Shares: front.Shares}
	front.Shares = []report.TimeShare{{Kind: report.ShareCPU, Share: 0.8}, {Kind: report.SharePeer, Subject: "api:80", Share: 0.2}}
	s.add("api-0", 3, "db", "", report.OK)
	s.add("api-1", 110, "db", report.CausePacketLoss, report.Warning)
	s.add("api-2", 4, "db", "", report.OK)
	s.add("db-0", 1, "", "", report.OK)
	rep := s.trace(t)
	wantPath(t, rep, "web-0 → Service api (api-1, 1 of 3 pods, 90% of the slowest) → Service db (90%) → packet-loss", 3)
	if rep.Status != report.Warning || !strings.Contains(rep.Diagnoses[0].Evidence[0], "the 2 other pods of Service api take at most 4.0 ms") {
		t.Errorf("%s: %+v", rep.Status, rep.Diagnoses)
	}
}

func TestAFaultThatHoldsNoTimeIsListedAndNotBlamed(t *testing.T) {
	s := shop{}
	s.add("web-0", 5, "db", "", report.OK)
	s.add("db-0", 4, "", report.CauseDiskFull, report.Warning)
	s["db-0"].Diagnoses[0].Share = 0
	rep := s.trace(t)
	wantPath(t, rep, "web-0 → Service db (90%)", 1)
	if rep.Status != report.OK || len(rep.Diagnoses) > 0 || rep.Followed[0].Status != report.Warning {
		t.Errorf("%s: %+v, after %+v", rep.Status, rep.Diagnoses, rep.Followed)
	}
}

func TestAPodThatIsTooFullToEnterIsNeitherBlamedNorCleared(t *testing.T) {
	s := shop{}
	s.add("web-0", 900, "db", report.CauseSlowDependency, report.Warning)
	s.add("db-0", 0, "", report.CauseMemoryLimit, report.Warning)
	full := s["db-0"]
	full.Measurements.Headroom = &record.Headroom{}
	s["db-0"] = full
	rep := s.trace(t)
	if rep.Chain.Root != nil || rep.Chain.End != "No pod of Service db could be examined." || !strings.Contains(rep.Followed[0].Error, "memory") {
		t.Errorf("%+v, after %+v", rep.Chain, rep.Followed)
	}
}

func TestNoPodIsEnteredTwiceAndNoMoreThanTheBound(t *testing.T) {
	s := shop{}
	for _, call := range [][2]string{{"web", "a"}, {"a", "b"}, {"b", "web"}} {
		for i := range 20 {
			s.add(fmt.Sprint(call[0], "-", i), 900, call[1], report.CauseSlowDependency, report.Warning)
		}
	}
	var entered []string
	rep := s.trace(t)
	for _, f := range rep.Followed {
		entered = append(entered, f.Pod)
	}
	slices.Sort(entered)
	if len(slices.Compact(entered)) != 9 || len(rep.Followed) != 9 || slices.Contains(entered, "web-0") {
		t.Errorf("entered %v", entered)
	}
	if path := view.PathText(rep); !strings.Contains(path, "6 of 6 pods, 14 more not examined") {
		t.Error(path)
	}
}
