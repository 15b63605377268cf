package diagnose

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/containers"
	"podtriage/checks/internal/shared/id"
	"podtriage/checks/internal/shared/usage"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

// theApp is the subject of a result about the container that the run targets.
const theApp = "app"

// A finding is a warning or critical result, with the records behind it at hand.
type finding struct {
	report.Result
	check report.Check
	run   *run
}

// passive is true when the app itself was seen to meet the fault, and not only a test of ours.
func (f *finding) passive() bool { return strings.HasPrefix(f.ID, "app.") }

func (f *finding) endpoint() *record.HTTPEndpoint {
	http := f.run.HTTP
	if http == nil || f.check.Sensor != record.SensorHTTP {
		return nil
	}
	return find(http.Endpoints, func(e record.HTTPEndpoint) bool { return e.Name == f.Subject })
}

func (f *finding) target() *record.ConnectTarget {
	connect := f.run.Connect
	if connect == nil || f.check.Sensor != record.SensorConnect {
		return nil
	}
	return find(connect.Targets, func(t record.ConnectTarget) bool { return t.Target == f.Subject })
}

func (f *finding) schedule() *record.ExecSchedule {
	if f.check.Sensor != record.SensorExecProbes || f.check.Subjects == nil {
		return nil
	}
	at := slices.Index(f.check.Subjects(f.run.Snapshot), f.Subject)
	if at < 0 {
		return nil
	}
	return &f.run.ExecProbes.Schedules[at]
}

// probeKind is liveness, readiness or startup, or "" for what is no probe of the pod's spec.
func (f *finding) probeKind() string {
	if endpoint := f.endpoint(); endpoint != nil {
		return endpoint.Kind
	}
	if schedule := f.schedule(); schedule != nil && schedule.Spec != nil {
		return schedule.Spec.Kind
	}
	return ""
}

func find[T any](list []T, matches func(T) bool) *T {
	if at := slices.IndexFunc(list, matches); at >= 0 {
		return &list[at]
	}
	return nil
}

// What a finding is about.

func subject(f *finding) string {
	if f.Subject == theApp || f.Container != "" && f.Subject == containers.Subject(f.Container, theApp) {
		return ""
	}
	return f.Subject
}

// namespace is empty for all but lint, which judges many.
func namespace(f *finding) string {
	if f.ID == id.LintServiceLinks {
		return f.Subject
	}
	return ""
}

// container is the app's, unless the finding is about another.
func container(f *finding) string {
	named := f.Container
	if f.isListener() {
		named = advice.Holder(f.run.Snapshot, f.Subject)
	} else if endpoint := f.endpoint(); endpoint != nil {
		named = endpoint.Container
	} else if schedule := f.schedule(); schedule != nil {
		named = schedule.Container
	} else if f.passive() && (f.Subject != theApp || isState(f)) && advice.StateOf(f.run.Snapshot, f.Subject) != nil {
		named = f.Subject
	}
	if app := f.run.App; app != nil {
		named = cmp.Or(named, app.Container)
	}
	if app := advice.StateOf(f.run.Snapshot, ""); app != nil {
		named = cmp.Or(named, app.Name)
	}
	return named
}

// probeOwner is a grouping key: the same for all probes of one container, and distinct for each URL.
func probeOwner(f *finding) string {
	if f.probeKind() == "" {
		return f.Subject
	}
	return container(f)
}

// peer resolves a subject to its address, so that findings about a name, a URL and the app's own sockets can be matched.
func peer(f *finding) string {
	if target := f.target(); target != nil {
		return cmp.Or(target.Address, f.Subject)
	}
	if endpoint := f.endpoint(); endpoint != nil {
		if attempt := find(endpoint.Attempts, func(a record.HTTPAttempt) bool { return a.Address != "" }); attempt != nil {
			return attempt.Address
		}
	}
	return f.Subject
}

// busiestThread names the group that runs most.
func busiestThread(f *finding) string {
	return usage.Of(f.run.Snapshot).GroupWithMost(usage.Running).Name
}

// Listeners in the same pod.

// peerIsLocal is true when the other end is in this pod.
func (f *finding) peerIsLocal() bool {
	if target := f.target(); target != nil {
		return target.Scope == record.ConnectLocal
	}
	if endpoint := f.endpoint(); endpoint != nil {
		return endpoint.Local
	}
	address, _ := netip.ParseAddrPort(f.Subject)
	return address.Addr().IsLoopback() ||
		slices.ContainsFunc(f.run.waits().Dependencies, func(d record.Dependency) bool { return d.Local && d.Address == f.Subject })
}

// isInner is true of a listener that the pod itself calls, as a proxy calls the app behind it.
func (f *finding) isInner() bool {
	waits := f.run.waits()
	return slices.ContainsFunc(waits.Listeners, func(l record.Listener) bool { return l.Unix && l.Address == f.Subject }) ||
		slices.ContainsFunc(waits.Dependencies, func(d record.Dependency) bool { return d.Local && port(d.Address) == port(f.Subject) })
}

func (f *finding) isListener() bool {
	return f.Cause == report.CauseWorkersBusy || f.Cause == report.CauseUnexplained
}

// port is ":80" of an address, and the whole of a Unix socket's path.
func port(address string) string { return address[max(strings.LastIndexByte(address, ':'), 0):] }
