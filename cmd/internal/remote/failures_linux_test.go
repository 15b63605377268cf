package remote

import (
	"encoding/base64"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"podtriage/checks"
	"podtriage/checks/report"
	"podtriage/cmd/internal/reportfile"
	"podtriage/cmd/internal/verdict"
	"podtriage/internal/manifest"
	"podtriage/test/testlab"
)

func quietRunner() *Runner {
	return &Runner{Image: "podtriage", Announce: func(string) {}, Note: func(string) {}}
}

func runningPod(t *testing.T, container string) Target {
	t.Helper()
	return PodTarget(podOf(t, "metadata: {name: web}, spec: {containers: [{name: app, "+container+"}]}, "+
		"status: {phase: Running, containerStatuses: [{name: app, state: {running: {startedAt: x}}}]}"))
}

func TestTheExecLimitIsKnownInEachRuntimesWords(t *testing.T) {
	for _, said := range []string{"exec /bin/sh: argument list too long", "exec container process `/bin/sh`: Argument list too long"} {
		j := &job{name: "debug"}
		_, waiting := errors.AsType[*tooLongError](j.cannotStart(&manifest.StateDetail{Reason: "RunContainerError", Message: said}))
		_, err := j.outcome(podOf(t, "spec: {containers: [{name: a}]}, status: {ephemeralContainerStatuses: [{name: debug, state: {terminated: {exitCode: 1}}}]}"), []byte(said), nil)
		if _, ended := errors.AsType[*tooLongError](err); !waiting || !ended {
			t.Errorf("%s: known while waiting: %v; after the end: %v", said, waiting, err)
		}
	}
	if !isWrongImage("exec container process `/bin/podtriage`: Exec format error") {
		t.Error("crun's word for another architecture is not known")
	}
}

func TestFindingsComeFromTheStatusWhenTheLogIsOutOfReach(t *testing.T) {
	dir := t.TempDir()
	testlab.WriteProgram(t, filepath.Join(dir, "kubectl"), `#!/bin/sh
case $1 in
debug) echo "$3" >"$0.name" ;;
logs) echo 'Error from server: dial tcp 10.0.0.1:10250: i/o timeout' >&2; exit 1 ;;
get) printf '{"status": {"containerStatuses": [{"name": "app", "state": {"running": {}}}], "ephemeralContainerStatuses": [{"name": "%s", "state": {"terminated": {"exitCode": 1, "message": "%s"}}}]}}' "$(cut -d= -f2 "$0.name")" \
  'podtriage: critical; 1 finding in 9 results\nCRITICAL cause syn-loss (proven): Lost\nCRITICAL connect.syn-loss 10.0.0.2:80: 9 of 10: lost\n' ;;
esac`)
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	outcome, err := quietRunner().run(t.Context(), runningPod(t, "image: app"))
	rep := outcome.Report
	if err != nil || len(rep.Results) != 1 || rep.Complete || verdict.ExitCode(rep, verdict.OnCritical) != verdict.Failed {
		t.Fatalf("%v: %+v", err, rep)
	}
	if got := rep.Results[0]; got.ID != "connect.syn-loss" || got.Subject != "10.0.0.2:80" || got.Summary != "9 of 10: lost" {
		t.Errorf("%+v", got)
	}
}

func TestADryRunPrintsNoSecret(t *testing.T) {
	for container, secret := range map[string]bool{
		`env: [{name: DB_PASSWORD, value: hunter2}], livenessProbe: {exec: {command: [check, "$(DB_PASSWORD)"]}}`:  true,
		`env: [{name: X, value: hunter2}], livenessProbe: {exec: {command: [check, "--password=$(X)"]}}`:           true,
		`livenessProbe: {httpGet: {port: 80, path: "/?token=hunter2"}}`:                                            true,
		`livenessProbe: {httpGet: {port: 80, httpHeaders: [{name: Authorization, value: Bearer hunter2}]}}`:        true,
		`env: [{name: PORT, value: "80"}], livenessProbe: {exec: {command: [check, "$(PORT)"]}, periodSeconds: 1}`: false,
	} {
		runner := quietRunner()
		runner.Args = []string{"http://me:hunter2@db/?x=hunter2"}
		lines, err := runner.Commands(t.Context(), runningPod(t, container), Scope{})
		if err != nil {
			t.Fatal(err)
		}
		printed := strings.Join(lines, "\n")
		pod, _ := base64.StdEncoding.DecodeString(regexp.MustCompile(`eyJ[\w+/=]+`).FindString(printed))
		if strings.Contains(printed+string(pod), "hunter2") || strings.Contains(string(pod), "livenessProbe") == secret {
			t.Errorf("%s: printed:\n%s\n%s", container, printed, pod)
		}
	}
}

func TestThePodNamesNoFileOutsideTheCurrentFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"../up", ".profile"} {
		save(reportfile.SaveRequest{Name: name, Report: report.Report{}})
	}
	if files, _ := filepath.Glob("*"); strings.Join(files, " ") != "podtriage-2.json podtriage.json" {
		t.Errorf("saved %v", files)
	}
}

// The kubelet's word is added to such a report too, and it is then diagnosed with no measurements.
func TestAnyFindingFromTheStatusCanBeDiagnosed(t *testing.T) {
	message := "podtriage: critical\n"
	for _, check := range checks.Catalog() {
		message += "CRITICAL " + check.ID + " app: bad\n"
	}
	results := keptResults(message)
	if len(results) != len(checks.Catalog()) || len(checks.Diagnose(report.Report{Results: results})) == 0 {
		t.Errorf("no diagnosis from %+v", results)
	}
}
