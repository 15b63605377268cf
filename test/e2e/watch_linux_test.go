package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"podtriage/checks/report"
	"podtriage/internal/servicelinks"
	"podtriage/probes/record"
	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

// A watchedCommand enters the pod at each period, as the kubelet's runtime makes a probe do.
type watchedCommand struct {
	period time.Duration
	argv   []string
}

func watchIdlePod(t *testing.T) *testlab.Pod {
	t.Helper()
	return testlab.NewPod(t, testlab.Command{Program: "sleep", Args: []string{"600"}})
}

// watchStart returns once the watch has begun, which is when it holds the last PID open.
func watchStart(t *testing.T, pod *testlab.Pod, args ...string) *testlab.Process {
	t.Helper()
	watch := testlab.Start(t, testlab.Command{Pod: pod, Args: append(args, "-o", "json"), Env: []string{testlab.Path}})
	testlab.Eventually(t, "the watch to begin", func() bool {
		files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", watch.PID))
		return watch.Ended() || slices.ContainsFunc(files, func(file string) bool {
			target, _ := os.Readlink(file)
			return strings.HasSuffix(target, "ns_last_pid") || strings.HasSuffix(target, "loadavg")
		})
	})
	return watch
}

// watchPlay runs the commands for some seconds, then ends the watch. It returns the outputs of the runs.
func watchPlay(t *testing.T, pod *testlab.Pod, watch *testlab.Process, seconds int, commands ...watchedCommand) (verdict.Report, []string) {
	t.Helper()
	var runs []*testlab.Process
	began := time.Now().Add(time.Second / 2)
	for second := range seconds {
		due := time.Duration(second) * time.Second
		time.Sleep(time.Until(began.Add(due)))
		for _, c := range commands {
			if due%c.period == 0 {
				runs = append(runs, testlab.Start(t, testlab.Command{Pod: pod, Program: c.argv[0], Args: c.argv[1:], Env: []string{testlab.Path}}))
			}
		}
	}
	var outputs []string
	for _, run := range runs {
		outputs = append(outputs, run.Wait(t).Stderr)
	}
	time.Sleep(time.Until(began.Add(time.Duration(seconds)*time.Second - time.Second/2)))
	watch.Signal(t, syscall.SIGTERM)
	return verdict.Parse(t, watch.Wait(t).Stdout), outputs
}

func TestWatchTellsTwinsApartAndMasksThem(t *testing.T) {
	testlab.Slow(t)
	testlab.Quiet(t)
	if !testlab.Isolate(t) {
		return
	}
	// The app's own children are no probes, however regular.
	pod := testlab.NewPod(t, testlab.Command{Program: "sh", Args: []string{"-c", "while :; do sleep 1; done"}, Env: []string{testlab.Path}})
	twin := []string{"sh", "-c", "sleep 0.3; : mysql -phunter2"}
	watch := watchStart(t, pod, "probes")
	rep, _ := watchPlay(t, pod, watch, 10, watchedCommand{2 * time.Second, twin}, watchedCommand{3 * time.Second, twin})

	const subject = "sh -c 'sleep 0.3; : mysql -p***'"
	rep.WantFigure(t, "probes.exec", subject, "period_s", 2)
	rep.WantFigure(t, "probes.exec", subject, "runs", 5)
	rep.WantFigure(t, "probes.exec", subject+" #2", "period_s", 3)
	rep.WantFigure(t, "probes.exec", subject+" #2", "runs", 4)
	rep.Want(t, "probes.exec", subject, report.Warning)
	if len(rep.All("probes.exec")) != 2 || strings.Contains(watch.Stdout(), "hunter2") {
		t.Errorf("want two masked schedules, got:\n%s", watch.Stdout())
	}
}

// bash's own account of the run, from getrusage, is the outside value.
func TestWatchMeasuresTheWholeTree(t *testing.T) {
	testlab.Slow(t)
	testlab.Quiet(t)
	if !testlab.Isolate(t) {
		return
	}
	const script = `TIMEFORMAT="%R %U %S"; burn() { for ((i = 0; i < 30000; i++)); do :; done; }
		time { burn | burn; dd if=/dev/zero bs=40M count=1 status=none | sleep 0.4; sleep 0.2; }`
	pod := watchIdlePod(t)
	rep, accounts := watchPlay(t, pod, watchStart(t, pod, "probes"), 6, watchedCommand{3 * time.Second, []string{"bash", "-c", script}})

	schedules := rep.Measurements.ExecProbes.Schedules
	if len(schedules) != 1 || len(schedules[0].Runs) != len(accounts) || schedules[0].Shell != "bash" {
		t.Fatalf("want one bash command with %d runs, got %+v", len(accounts), schedules)
	}
	if result := rep.All("probes.exec")[0]; result.Status != report.Unknown || result.Figures["period_s"] != 0 {
		t.Errorf("two runs must give no period: %+v", result)
	}
	for i, run := range schedules[0].Runs {
		var wall, user, system float64
		if _, err := fmt.Sscan(accounts[i], &wall, &user, &system); err != nil {
			t.Fatalf("%v in %q", err, accounts[i])
		}
		wallMs, cpuMs := wall*1000, (user+system)*1000
		t.Logf("wall %.0f ms against %.0f; CPU %.0f ms against %.0f; peak %d", run.WallMs, wallMs, run.CPUMs, cpuMs, run.PeakBytes)
		if run.WallMs < 0.8*wallMs || run.WallMs > 1.5*wallMs || run.CPUMs < 0.9*cpuMs-20 || run.CPUMs > 1.1*cpuMs+20 {
			t.Errorf("run %d is not as bash counted it", i)
		}
		if run.PeakBytes < 40<<20 || run.PeakBytes > 60<<20 {
			t.Errorf("run %d: want a peak a little over dd's 40 MiB buffer", i)
		}
	}
}

// With no runtime to announce it, true can pass between two looks. It must then be counted as missed.
func TestWatchLosesNoRunInSilence(t *testing.T) {
	testlab.Slow(t)
	testlab.Quiet(t)
	if !testlab.Isolate(t) {
		return
	}
	pod := watchIdlePod(t)
	rep, runs := watchPlay(t, pod, watchStart(t, pod, "probes"), 10, watchedCommand{time.Second, []string{"true"}})
	watch, seen := rep.Measurements.ExecProbes, 0
	for _, schedule := range watch.Schedules {
		seen += schedule.RunCount
	}
	t.Logf("caught %d of %d:\n%s", seen, len(runs), rep)
	if seen+watch.UnseenProcesses != len(runs) || rep.All("probes.exec")[0].Status == report.OK {
		t.Errorf("%d seen and %d unseen of %d runs", seen, watch.UnseenProcesses, len(runs))
	}
}

func TestWatchNamesProbesFromThePodFile(t *testing.T) {
	testlab.Slow(t)
	testlab.Quiet(t)
	if !testlab.Isolate(t) {
		return
	}
	dir := t.TempDir()
	file, marker := filepath.Join(dir, "pod.yaml"), filepath.Join(dir, "ran")
	spec := `{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: app, ports: [{containerPort: 8000}],
  readinessProbe: {timeoutSeconds: 30, exec: {command: [sh, -c, "exec sleep $(NAP)"]}},
  livenessProbe: {periodSeconds: 60, exec: {command: [/usr/bin/touch, "` + marker + `"]}}}]}}`
	if err := os.WriteFile(file, []byte(spec), 0o644); err != nil {
		t.Fatal(err)
	}
	pod := watchIdlePod(t)
	rep, _ := watchPlay(t, pod, watchStart(t, pod, "probes", "--pod-file", file), 2,
		watchedCommand{time.Minute, []string{"sh", "-c", "exec sleep 0.4"}}, watchedCommand{time.Minute, []string{"timeout", "0.4", "tail", "-f", "/dev/null"}})

	const subject = "sh -c 'exec sleep $(NAP)'"
	rep.WantFigure(t, "probes.exec", subject, "period_s", 10)
	rep.Want(t, "probes.timeout", subject, report.OK)
	if fix := rep.Want(t, "probes.exec", subject, report.Info).Fix; strings.Contains(fix, "port:") || !strings.Contains(fix, "health endpoint") {
		t.Errorf("no handler is equal to this command, but: %s", fix)
	}
	rep.Want(t, "probes.exec", "/usr/bin/touch "+marker, report.Unknown)
	if _, err := os.Stat(marker); err == nil {
		t.Error("a probe's command was run")
	}
	if got, want := rep.Measurements.ExecProbes.NotProbes, (record.OtherEntry{Name: "timeout", Kind: record.EntryNotInSpec, Runs: 1}); len(got) != 1 || got[0] != want {
		t.Errorf("not probes: %v, want %v", got, want)
	}
}

func watchBloatedPod(t *testing.T) (*testlab.Pod, []string) {
	t.Helper()
	env := []string{testlab.Path}
	for i := range 600 {
		service := servicelinks.Service{Name: fmt.Sprint("svc-", i), ClusterIP: "127.0.0.1", Ports: []servicelinks.Port{{Name: "http", Number: 80}}}
		env = append(env, service.Variables()...)
	}
	return testlab.NewPod(t, testlab.Command{Program: "sleep", Args: []string{"600"}, Env: env}), env
}

func TestWatchOnItsOwnTimesOnlyAShellThatItSaw(t *testing.T) {
	testlab.Slow(t)
	t.Parallel()
	for _, argv := range [][]string{{"bash", "-c", "sleep 0.2; :"}, {"sleep", "0.5"}} {
		t.Run(argv[0], func(t *testing.T) {
			testlab.Quiet(t)
			if !testlab.Isolate(t) {
				return
			}
			pod, env := watchBloatedPod(t)
			wantJoin := argv[0] == "bash"
			watch := watchStart(t, pod, "probes", "-d", "6s")
			testlab.Run(t, testlab.Command{Pod: pod, Program: argv[0], Args: argv[1:], Env: env})
			rep := verdict.Parse(t, watch.Wait(t).Stdout)
			joined := strings.Contains(strings.Join(rep.All("probes.exec")[0].Evidence, "\n"), "importing Service links")
			if joined != wantJoin || (rep.Measurements.Exec != nil) != wantJoin || len(rep.All("exec.execve")) > 0 {
				t.Errorf("want the cause joined: %v, got:\n%s", wantJoin, rep)
			}
		})
	}
}

func TestWatchJoinsServiceLinksInADefaultRun(t *testing.T) {
	testlab.Slow(t)
	testlab.Quiet(t)
	if !testlab.Isolate(t) {
		return
	}
	pod, env := watchBloatedPod(t)
	watch := watchStart(t, pod, "-d", "1m")
	testlab.Run(t, testlab.Command{Pod: pod, Program: "bash", Args: []string{"-c", "sleep 0.2; :"}, Env: env})
	rep, _ := watchPlay(t, pod, watch, 1)
	evidence := strings.Join(rep.Get(t, "probes.exec", "bash -c 'sleep 0.2; :'").Evidence, "\n")
	if !strings.Contains(evidence, "ms importing Service links") {
		t.Errorf("the cause is missing from:\n%s\n%s", evidence, rep)
	}
}

func TestWatchWithoutTargetIsUnknown(t *testing.T) {
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	// The pod has its own /proc once the shell is process 1 in it.
	const script = `until read -r pid rest </proc/self/stat && [ "$pid" = 1 ]; do sleep 0.01; done; exec "$0" probes -o json`
	pod := testlab.NewPod(t, testlab.Command{
		Program: "sh", Args: []string{"-c", script, testlab.Podtriage(t)}, Env: []string{testlab.Path, "KUBERNETES_SERVICE_HOST=127.0.0.1"},
	})
	res := pod.Init.Wait(t)
	res.WantExit(t, 3)
	if fix := verdict.Parse(t, res.Stdout).Want(t, "probes.exec", "pod", report.Unknown).Fix; !strings.Contains(fix, "--target=") {
		t.Errorf("no --target in: %s", fix)
	}
}

// The app is staged inside the PID namespace that the probe enters. Exit 0 means that both were found.
func TestWatchDemo(t *testing.T) {
	testlab.Slow(t)
	testlab.Quiet(t)
	cmd := testlab.Command{Args: []string{"demo", "exec-probe", "app", "-o", "json"}, Env: []string{testlab.Path}}
	if os.Geteuid() == 0 {
		cmd.User, cmd.Dir = &testlab.User{UID: 65534, GID: 65534}, "/"
	}
	res := testlab.Run(t, cmd)
	testlab.Need(t, !strings.Contains(res.Stderr, "needs unprivileged user namespaces"), "%s", res.Stderr)
	res.WantExit(t, 0)
	if result := verdict.Parse(t, res.Stdout).All("probes.exec")[0]; result.Status != report.Warning || result.Figures["period_s"] != 2 {
		t.Errorf("want a warning for a probe every 2 s, got %+v", result)
	}
}
