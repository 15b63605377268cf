package remote

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"podtriage/checks/report"
	"podtriage/test/testlab"
)

// fakeKubectl logs its calls, and answers by the cases of a shell's case statement on its arguments.
func fakeKubectl(t *testing.T, cases string) (calls func() string) {
	t.Helper()
	program := filepath.Join(t.TempDir(), "kubectl")
	testlab.WriteProgram(t, program, "#!/bin/sh\necho \"$*\" >>\"$0.calls\"\ncase \"$*\" in\n"+cases+"\n*) exit 1 ;;\nesac")
	t.Setenv("PATH", filepath.Dir(program)+":"+os.Getenv("PATH"))
	return func() string {
		log, _ := os.ReadFile(program + ".calls")
		return "\n" + string(log)
	}
}

func TestTheMetricsServerKeepsUsOutOfAFullPod(t *testing.T) {
	calls := fakeKubectl(t, `*stats/summary*) echo 'nodes "a" is forbidden: User "b" cannot get it' >&2; exit 1 ;;
*metrics.k8s.io/v1beta1/*/pods/web) echo '{"timestamp": "2020-01-01T01:00:00Z", "window": "15s",
		"containers": [{"name": "app", "usage": {"cpu": "2500000n", "memory": "64600Ki"}}]}' ;;`)
	outcome, err := quietRunner().Examine(t.Context(), PodTarget(limitedPod(t, "ready: true")), Scope{})
	if err != nil || strings.Contains(calls(), "\ndebug") || strings.Contains(calls(), "\nexec") {
		t.Fatalf("%v after:%s", err, calls())
	}
	// It may all be cache, so it is no finding.
	if got := outcome.Report.Results[0]; got.ID != "run.memory" || got.Status != report.Unknown || got.Figures["free_bytes"] != 936<<10 {
		t.Errorf("%+v", got)
	}
}

func TestAKubeletThatFailsOnceIsAskedAgain(t *testing.T) {
	calls := fakeKubectl(t, `*stats/summary*)
	[ -e "$0.failed" ] || { touch "$0.failed"; echo 'Error from server (InternalError): failed to list pod stats' >&2; exit 1; }
	echo '{"pods": [{"podRef": {"uid": "a-b"}, "memory": {"time": "2020-01-01T01:00:00Z", "rssBytes": 66000000}}]}' ;;`)
	outcome, err := quietRunner().Examine(t.Context(), PodTarget(limitedPod(t, "ready: true")), Scope{})
	if err != nil || strings.Contains(calls(), "\ndebug") || strings.Contains(calls(), "\nexec") {
		t.Fatalf("%v after:%s", err, calls())
	}
	if got := outcome.Report.Results[0]; got.ID != "run.memory" || got.Status != report.Warning {
		t.Errorf("%+v", got)
	}
}

func TestAStarvedRunIsStoppedAtItsDeadline(t *testing.T) {
	calls := fakeKubectl(t, `debug*) echo "${3#*=}" >"$0.name" ;;
exec*) touch "$0.stopped" ;;
logs*--follow\ *|logs*--follow) exec sleep 600 ;;
get\ pod/web*) state=running; [ -e "$0.stopped" ] && state=terminated
	printf '{"status": {"ephemeralContainerStatuses": [{"name": "%s", "state": {"%s": {}}}]}}' "$(cat "$0.name")" $state ;;`)
	runner := quietRunner()
	runner.Deadline = -reportWait
	outcome, err := runner.Examine(t.Context(), runningPod(t, "image: app"), Scope{})
	if err != nil || outcome.Report.Complete || len(outcome.Report.Results) == 0 || !strings.Contains(calls(), stopScript) {
		t.Errorf("%v, with %+v after:%s", err, outcome.Report.Results, calls())
	}
}

func TestWithoutExecASecretIsNotHandedIn(t *testing.T) {
	calls := fakeKubectl(t, `auth*) echo no ;;
debug*) while [ "$1" != --custom ]; do shift; done; grep -o 'eyJ[^"]*' "$2" | base64 -d >>"$0.calls"; exit 1 ;;`)
	target := runningPod(t, `livenessProbe: {httpGet: {port: 80, httpHeaders: [{name: X, value: hunter2}]}}, readinessProbe: {tcpSocket: {port: 81}}`)
	runner := quietRunner()
	_, _ = runner.run(t.Context(), target)
	if strings.Contains(calls(), "hunter2") || !strings.Contains(calls(), "readinessProbe") {
		t.Errorf("want only the plain probe in:%s", calls())
	}
	runner.Args = []string{"http://db/?x=hunter2"}
	if _, err := runner.run(t.Context(), target); err == nil || strings.Contains(calls()+err.Error(), "hunter2") {
		t.Errorf("%v after:%s", err, calls())
	}
}
