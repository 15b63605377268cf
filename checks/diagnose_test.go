package checks

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"podtriage/checks/report"
	"podtriage/probes/record"
)

// These tests give the join made-up results. test/incidents holds it to real faults.

const db, web, fpm = "10.96.0.7:5432", "0.0.0.0:8080", "127.0.0.1:9000"

func warning(id, subject string, cause report.Cause) report.Result {
	return report.Result{ID: id, Subject: subject, Status: report.Warning, Cause: cause, Summary: "summary of " + id, Fix: "fix of " + id + subject}
}

func critical(r report.Result) report.Result { r.Status = report.Critical; return r }

func possible(r report.Result) report.Result { r.Confidence = report.Possible; return r }

func holding(r report.Result, share float64) report.Result { r.Share = share; return r }

func with(r report.Result, figures report.Figures) report.Result { r.Figures = figures; return r }

// shopPod has an HTTP probe that ends as attempt does, and an exec probe that takes so much CPU every 2 s.
func shopPod(attempt record.HTTPAttempt, probeCPUMs float64) record.Snapshot {
	return record.Snapshot{
		App:        &record.App{PID: 1, Container: "app"},
		Containers: []record.ContainerState{{Name: "app", App: true, Previous: &record.ContainerExit{Code: 137}}, {Name: "side"}},
		HTTP: &record.HTTP{Endpoints: []record.HTTPEndpoint{
			{Name: "app/readiness", Container: "app", Kind: "readiness", Attempts: []record.HTTPAttempt{attempt}},
		}},
		Connect: &record.Connect{Targets: []record.ConnectTarget{{Target: "db:5432", Address: db}}},
		ExecProbes: &record.ExecProbes{Schedules: []record.ExecSchedule{
			{Command: "check", PeriodS: 2, CPULimitCores: 0.2, Runs: []record.ExecRun{{CPUMs: probeCPUMs, WallMs: 1000}}},
		}},
		Vitals: &record.Vitals{
			CPU:     &record.CPUVitals{LimitCores: 0.2, UsedCores: 0.19, UsedByCgroup: true, ThrottledPeriods: 50},
			Threads: &record.Threads{Samples: 100},
			Waits:   &record.Waits{Dependencies: []record.Dependency{{Address: fpm, Local: true}}},
		},
	}
}

// outline reads "cause(subject) id id; cause id".
func outline(diagnoses []report.Diagnosis) string {
	var all []string
	for _, d := range diagnoses {
		text := string(d.Cause)
		if d.Subject != "" {
			text += "(" + d.Subject + ")"
		}
		for _, ref := range d.Results {
			text += " " + ref.ID
		}
		all = append(all, text)
	}
	return strings.Join(all, "; ")
}

type joinCase struct {
	name     string
	snapshot record.Snapshot
	results  []report.Result
	want     string
}

func joinCases() []joinCase {
	timedOut := record.HTTPAttempt{Error: "timeout", TimedOut: true}
	pod, heavyPod := shopPod(timedOut, 2), shopPod(timedOut, 150)
	wrongPath := shopPod(record.HTTPAttempt{StatusCode: 404}, 2)
	shelling := shopPod(timedOut, 2)
	shelling.Vitals.Threads.Groups = []record.ThreadGroup{{Name: "python3", Threads: 4, Mean: record.ThreadStates{OnChild: 0.6}}}
	wrapped := shopPod(timedOut, 2)
	wrapped.Vitals.Threads.Groups = []record.ThreadGroup{{Name: "tini", Threads: 1, Mean: record.ThreadStates{OnChild: 1}}}

	queue := critical(warning("app.requests", web, report.CauseWorkersBusy))
	waiting := warning("app.requests", web, report.CauseUnexplained)
	slowDB := warning("app.dependency", db, report.CauseSlowDependency)
	lock := warning("app.threads", "app", report.CauseLock)
	throttled := critical(warning("app.cpu-throttling", "app", report.CauseCPULimit))
	probe := critical(warning("http.probe", "app/readiness", report.CauseFailingProbe))
	unready := critical(warning("app.state", "app", report.CauseFailingProbe))
	overflow := critical(warning("app.listen-queue", web, report.CauseWorkersBusy))
	timeout := critical(warning("probes.timeout", "check", report.CauseFailingProbe))
	execProbe := func(cpuMs float64) report.Result {
		return with(warning("probes.exec", "check", report.CauseExecProbe), report.Figures{"period_s": 2, "cpu_ms": cpuMs, "wall_ms": 1000})
	}
	shell := critical(warning("exec.shell", "bash", report.CauseServiceLinks))
	stuck := with(warning("app.syn-loss", db, report.CauseSYNLoss), report.Figures{"stuck": 5})
	sampledLoss := warning("connect.syn-loss", "db:5432", report.CauseSYNLoss)
	sampledLoss.Suspects = []report.Suspect{{Cause: "snat"}}

	return []joinCase{
		{"a row lock", pod, []report.Result{queue, probe, unready, overflow, slowDB},
			"slow-dependency(" + db + ") app.dependency app.requests app.listen-queue http.probe app.state"},
		{"a background poll hides no deadlock", pod, []report.Result{queue, possible(slowDB), lock},
			"lock app.threads app.requests; slow-dependency(" + db + ") app.dependency"},
		{"a heavy probe", heavyPod, []report.Result{throttled, timeout, execProbe(150), waiting},
			"exec-probe(check) probes.exec app.cpu-throttling app.requests probes.timeout"},
		{"a light probe in a throttled app", pod, []report.Result{throttled, timeout, execProbe(2)},
			"cpu-limit app.cpu-throttling probes.timeout; exec-probe(check) probes.exec"},
		{"a deadlock beside a little throttling", pod, []report.Result{holding(throttled, 0.01), holding(lock, 0.98), waiting},
			"lock app.threads app.requests; cpu-limit app.cpu-throttling"},
		{"most of the time is not seen", pod, []report.Result{holding(slowDB, 0.3), holding(waiting, 0.7)},
			"unexplained(" + web + ") app.requests; slow-dependency(" + db + ") app.dependency"},
		{"a little loss to a slow peer", pod, []report.Result{holding(slowDB, 0.9), holding(warning("app.connections", db, report.CausePacketLoss), 0.04)},
			"slow-dependency(" + db + ") app.dependency; packet-loss(" + db + ") app.connections"},
		{"a full disk fails the requests", pod, []report.Result{
			holding(slowDB, 0.9), critical(warning("app.errors", "app", report.CauseErrors)), critical(warning("app.disk-space", "/data", report.CauseDiskFull)),
		}, "disk-full(/data) app.disk-space app.errors; slow-dependency(" + db + ") app.dependency"},
		{"waste explains no waiting", pod, []report.Result{
			critical(warning("dns.search-path", "api", report.CauseDNS)), execProbe(2), waiting,
			warning("env.collision", "REDIS_PORT", report.CauseLinkCollision), warning("app.zombies", "app", report.CauseZombies),
		}, "unexplained(" + web + ") app.requests; dns(api) dns.search-path; link-collision(REDIS_PORT) env.collision; " +
			"exec-probe(check) probes.exec; zombies app.zombies"},
		{"links slow an app that starts shells", shelling, []report.Result{shell, warning("env.service-links", "app", report.CauseServiceLinks), waiting},
			"service-links exec.shell env.service-links app.requests"},
		{"links do not slow one that only has an init", wrapped, []report.Result{shell, waiting},
			"unexplained(" + web + ") app.requests; service-links exec.shell"},
		{"lost SYNs by name and by address", pod, []report.Result{stuck, sampledLoss, slowDB, waiting},
			"syn-loss(db:5432) connect.syn-loss app.syn-loss app.dependency app.requests"},
		{"loss to another peer", pod, []report.Result{queue, critical(slowDB), warning("app.connections", "10.0.0.1:80", report.CausePacketLoss)},
			"slow-dependency(" + db + ") app.dependency app.requests; packet-loss(10.0.0.1:80) app.connections"},
		{"a socket leak", pod, []report.Result{
			with(critical(warning("app.file-limit", "app", report.CauseFileLimit)), report.Figures{"open_files": 1000}), probe,
			with(warning("app.connections", db, report.CauseSocketLeak), report.Figures{"close_wait": 900}),
		}, "socket-leak(" + db + ") app.connections app.file-limit http.probe"},
		{"a proxy in front of a full pool", pod, []report.Result{
			critical(waiting), warning("app.dependency", fpm, report.CauseSlowDependency), warning("app.requests", fpm, report.CauseWorkersBusy),
		}, "workers-busy(" + fpm + ") app.requests app.requests app.dependency"},
		{"the inner of two full listeners", pod, []report.Result{queue, warning("app.requests", fpm, report.CauseWorkersBusy)},
			"workers-busy(" + fpm + ") app.requests app.requests"},
		{"a slow sidecar with no queue of its own", pod, []report.Result{queue, warning("app.dependency", fpm, report.CauseSlowDependency)},
			"slow-dependency(" + fpm + ") app.dependency app.requests"},
		{"one lost SYN does not make a peer slow", pod, []report.Result{queue, slowDB, with(stuck, report.Figures{"stuck": 1})},
			"slow-dependency(" + db + ") app.dependency app.requests; syn-loss(" + db + ") app.syn-loss"},
		{"clients who gave up are no leak", pod, []report.Result{
			with(queue, report.Figures{"abandoned": 30}), warning("app.connections", web, report.CauseSocketLeak), lock,
		}, "lock app.threads app.requests app.connections"},
		{"a full queue in the pod is no dead connection", pod, []report.Result{
			warning("app.connections", fpm, report.CauseDeadConnection), warning("app.requests", fpm, report.CauseWorkersBusy),
		}, "workers-busy(" + fpm + ") app.requests app.connections"},
		{"a named target tells which connects fail", pod, []report.Result{
			critical(warning("connect.failures", "db:5432", report.CauseUnreachable)), warning("app.refused", "app", report.CauseUnreachable), stuck,
		}, "unreachable(db:5432) connect.failures app.refused app.syn-loss"},
		{"an overflow explains nothing", pod, []report.Result{overflow, waiting}, "unexplained(" + web + ") app.requests app.listen-queue"},
		{"only a probe fails", pod, []report.Result{probe, unready}, "failing-probe(app/readiness) http.probe app.state"},
		{"throttling gives no 404", wrongPath, []report.Result{with(probe, report.Figures{"status_code": 404}), unready, throttled},
			"cpu-limit app.cpu-throttling; failing-probe(app/readiness) http.probe app.state"},
		{"a stall gets its own container killed, and no other", pod, []report.Result{
			critical(warning("app.state", "side", report.CauseFailingProbe)), warning("app.state", "app", report.CauseCrash), critical(lock),
		}, "lock app.threads app.state; failing-probe app.state"},
		{"the app's lookups and ours", pod, []report.Result{warning("dns.loss", "api", report.CauseDNS), warning("app.dns", "10.96.0.10:53", report.CauseDNS), waiting},
			"dns(10.96.0.10:53) app.dns dns.loss app.requests"},
		{"results of other releases", pod, []report.Result{warning("app.future", "app", ""), warning("app.cpu-throttling", "app", "")},
			"cpu-limit app.cpu-throttling; other app.future"},
	}
}

func TestResultsAreJoinedIntoRootCauses(t *testing.T) {
	for _, c := range joinCases() {
		if got := outline(Diagnose(report.Report{Measurements: c.snapshot, Results: c.results})); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
	}
}

func TestAnyMixOfFindingsIsToldOnceWithTheRootsFix(t *testing.T) {
	var pool []report.Result
	snapshots := []record.Snapshot{{}}
	for _, c := range joinCases() {
		pool = append(pool, c.results...)
		snapshots = append(snapshots, c.snapshot)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		untold := map[report.ResultRef]report.Result{}
		var results []report.Result
		for range 1 + random.IntN(10) {
			result := pool[random.IntN(len(pool))]
			if ref := (report.ResultRef{ID: result.ID, Subject: result.Subject}); untold[ref].ID == "" {
				untold[ref] = result
				results = append(results, result)
			}
		}
		diagnoses := Diagnose(report.Report{Measurements: snapshots[random.IntN(len(snapshots))], Results: results})
		for _, d := range diagnoses {
			anyCritical := slices.ContainsFunc(d.Results, func(ref report.ResultRef) bool { return untold[ref].Status == report.Critical })
			if d.Fix != untold[d.Results[0]].Fix || anyCritical != (d.Status == report.Critical) {
				t.Fatalf("wrong fix or status: %+v", d)
			}
			if d.Confidence == report.Possible && d.Cause != report.CauseUnexplained && untold[d.Results[0]].Confidence == "" {
				t.Fatalf("the join panicked, and left each result by itself: %s", outline(diagnoses))
			}
			for _, ref := range d.Results {
				if untold[ref].ID == "" {
					t.Fatalf("%v is told twice: %s", ref, outline(diagnoses))
				}
				delete(untold, ref)
			}
		}
		if len(untold) > 0 {
			t.Fatalf("%v is not told: %s", untold, outline(diagnoses))
		}
	}
}

func TestRecordedFaultsGetTheirCause(t *testing.T) {
	want := map[string]string{
		"demo-app": "workers-busy zombies", "demo-dns": "dns", "demo-exec-probe": "exec-probe", "demo-http": "failing-dependency",
		"demo-links": "service-links", "demo-syn-loss": "syn-loss", "lint": "service-links link-collision",
		"pod-failing-probe": "failing-probe", "pod-healthy": "", "pod-heavy-probe": "exec-probe", "pod-links": "service-links link-collision",
	}
	snapshots := savedSnapshots(t)
	for name, causes := range want {
		var got []string
		for _, diagnosis := range Evaluate(snapshots[name+".json"]).Diagnoses {
			got = append(got, string(diagnosis.Cause))
		}
		if strings.Join(got, " ") != causes {
			t.Errorf("%s: got %q, want %q", name, got, causes)
		}
	}
}

func TestADiagnosisKeepsTheBodyAndTheSuspects(t *testing.T) {
	snapshots := savedSnapshots(t)
	for name, want := range map[string]string{"demo-http.json": "too many clients already", "demo-syn-loss.json": "\n$ podtriage app\n"} {
		if evidence := strings.Join(Evaluate(snapshots[name]).Diagnoses[0].Evidence, "\n"); !strings.Contains(evidence, want) {
			t.Errorf("%s lacks %q:\n%s", name, want, evidence)
		}
	}
}

func TestOnlyWhatWasFoundCleanIsRuledOut(t *testing.T) {
	rep := report.Report{
		Measurements: record.Snapshot{Progress: []record.Progress{{Sensor: record.SensorDNS, State: record.Running}}},
		Results: []report.Result{
			warning("app.requests", web, report.CauseUnexplained),
			{ID: "app.zombies", Status: report.OK}, {ID: "app.file-limit", Status: report.Info},
			{ID: "dns.answer", Status: report.OK}, // dns.loss has not ended
			{ID: "app.syn-loss", Status: report.OK}, {ID: "connect.syn-loss", Status: report.Unknown},
			{ID: "app.memory", Status: report.Info, Notable: true}, {ID: "http.probe", Status: report.Skipped},
		},
	}
	if got := fmt.Sprint(RuledOut(rep)); got != "[zombies open files]" {
		t.Errorf("ruled out: %s", got)
	}
	want := []string{"Ruled out: zombies, open files.", "Not examined in full: lost SYNs, DNS."}
	if got := Diagnose(rep)[0].Evidence; !slices.Equal(got, want) {
		t.Errorf("unexplained says %q", got)
	}
}

func TestAStandingCauseIsDatedByItsEffect(t *testing.T) {
	queue := warning("app.requests", web, report.CauseWorkersBusy)
	probe := with(warning("probes.exec", "check", report.CauseExecProbe), report.Figures{"period_s": 2, "cpu_ms": 150})
	queue.When = &report.When{Summary: "3 times, every 20 s"}
	rep := report.Report{
		Measurements: shopPod(record.HTTPAttempt{}, 150),
		Results:      []report.Result{probe, warning("app.cpu-throttling", "app", report.CauseCPULimit), queue},
	}
	if got := Diagnose(rep); len(got) != 1 || got[0].Cause != report.CauseExecProbe || got[0].When != queue.When {
		t.Errorf("got %+v", got)
	}
}

func TestWhatMayHideIsNotRuledOut(t *testing.T) {
	clean := []report.Result{{ID: "app.threads", Status: report.OK}, {ID: "app.connections", Status: report.OK}}
	queue := with(warning("app.requests", web, report.CauseUnexplained), report.Figures{"request_ms": 900})
	quick := report.Result{ID: "app.requests", Status: report.OK, Figures: report.Figures{"request_ms": 5}}
	noRequests := report.Result{ID: "app.requests", Status: report.OK}
	lostSYNs := warning("app.syn-loss", db, report.CauseSYNLoss)
	for want, findings := range map[string][]report.Result{
		"[lost packets]":                   {holding(queue, 0.9)},
		"[lost packets locks in the app]":  {queue, warning("app.dependency", db, report.CauseSlowDependency)},
		"[locks in the app slow requests]": {quick, lostSYNs},
		"[lost packets slow requests]":     {noRequests},
		"[locks in the app]":               {queue, {ID: "app.connections", Subject: db, Status: report.OK, Share: 0.1}},
	} {
		if got := fmt.Sprint(RuledOut(report.Report{Results: slices.Concat(findings, clean)})); got != want {
			t.Errorf("beside %v: ruled out %s, want %s", findings, got, want)
		}
	}
}

func TestASlowSearchForTheAPIServiceAlarmsOnlyWhenAskedFor(t *testing.T) {
	s := savedSnapshots(t)["pod-healthy.json"]
	for i, name := range s.DNS.Names {
		if strings.HasPrefix(name.Name, "kubernetes.default") {
			s.DNS.Names[i].WastedMS = 300
		}
	}
	if got := outline(Evaluate(s).Diagnoses); got != "" {
		t.Errorf("in a full run: %s", got)
	}
	s.Request.Sensors = []record.Sensor{record.SensorDNS}
	if got := outline(Evaluate(s).Diagnoses); !strings.Contains(got, "dns.search-path") {
		t.Errorf("with the dns command: %q", got)
	}
}
