package golden

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"podtriage/checks/report"
	"podtriage/internal/version"
	"podtriage/test/testlab"
)

// replayingKubectl stands in for a cluster whose debug containers end at once.
// The pod NAME is in the file NAME.pod, and its debug container's log in NAME.log.
const replayingKubectl = `#!/bin/bash
cd "${0%/*}"
for arg; do
  case $arg in
    auth | get | debug | logs) verb=${verb:-$arg} ;;
    pod/*) name=${arg#*/} ;;
    --container=podtriage*) container=${arg#*=} ;;
  esac
done
case $verb:$* in
  auth:*) echo yes ;;
  debug:*) sed -i "s/DEBUGGER/$container/" "$name.pod" ;;
  get:*--selector=*) cat ./*.pod ;;
  get:*pod/*) cat "$name.pod" ;;
  get:*events*) echo "{\"items\": [$(<events)]}" ;;
  logs:*--container=podtriage*) cat "$name.log" ;;
  logs:*) cat app-log ;;
esac
`

const replayedPod = `{"kind": "Pod", "metadata": {"name": %q, "namespace": %q, "uid": "1"},
  "spec": {"nodeName": %q, "containers": [{"name": "app", "readinessProbe": {"tcpSocket": {"port": 80}},
    "securityContext": {"runAsUser": 1000, "runAsGroup": 2000}}]},
  "status": {"phase": "Running", "podIP": %q, "containerStatuses": [{"name": "app", "state": {"running": {}}}],
    "ephemeralContainerStatuses": [{"name": "DEBUGGER", "state": {"terminated": {"exitCode": 0}}}]}}
`

type savedFleet struct {
	Namespace string
	Pods      []savedPod
	// events is the items of a list, and appLog what each app has printed.
	events, appLog string
}

type savedPod struct {
	Name, Node, IP string
	Report         report.Report
}

// replay runs the plugin against pods that answer with today's verdicts on their saved measurements.
func (f savedFleet) replay(t *testing.T, args ...string) testlab.Result {
	t.Helper()
	testlab.NeedTool(t, "bash")
	dir := t.TempDir()
	write := func(name, content string) {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	write("events", f.events)
	write("app-log", f.appLog)
	for _, pod := range f.Pods {
		write(pod.Name+".pod", fmt.Sprintf(replayedPod, pod.Name, f.Namespace, pod.Node, pod.IP))
		write(pod.Name+".log", encode(t, judgedAgain(pod.Report)))
	}
	testlab.WriteProgram(t, filepath.Join(dir, "kubectl"), replayingKubectl)
	return testlab.Run(t, testlab.Command{
		Program: testlab.Plugin(t),
		Args:    slices.Concat([]string{"--namespace", f.Namespace, "--image", "podtriage"}, args),
		Env:     []string{"PATH=" + dir + ":/usr/bin:/bin", "TMPDIR=" + dir},
	})
}

// podsOf makes a fleet of the reports of single pods.
func podsOf(t *testing.T, names ...string) savedFleet {
	t.Helper()
	var fleet savedFleet
	for _, name := range names {
		report := load[report.Report](t, filepath.Join("testdata", "reports", name+".json"))
		fleet.Namespace = report.Namespace
		fleet.Pods = append(fleet.Pods, savedPod{Name: report.Pod, Node: "lab", Report: report})
	}
	return fleet
}

// With --context, every command that the report suggests must go to the same cluster.
func TestPluginOnOnePod(t *testing.T) {
	for _, name := range []string{"pod-links", "pod-no-access", "pod-unnamed-probe"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fleet := podsOf(t, name)
			res := fleet.replay(t, fleet.Pods[0].Name, "--context", "prod")
			wantGolden(t, "plugin/"+name+".txt", withExitCode(t, res))
		})
	}
}

func TestFleet(t *testing.T) {
	forEachSaved(t, "fleets", func(t *testing.T, name, path string) {
		wantFleet(t, name, load[savedFleet](t, path))
	})
	t.Run("mixed", func(t *testing.T) {
		t.Parallel()
		wantFleet(t, "mixed", podsOf(t, "pod-healthy", "pod-heavy-probe", "pod-failing-probe", "pod-twin-probes"))
	})
}

func wantFleet(t *testing.T, name string, fleet savedFleet) {
	t.Helper()
	run := func(format string) testlab.Result {
		res := fleet.replay(t, "--selector", "app=web", "-o", format)
		res.Stdout = ofThisRun.ReplaceAllString(res.Stdout, "*")
		return res
	}
	wantGolden(t, "fleet/"+name+".txt", withExitCode(t, run("text")))
	wantGolden(t, "fleet/"+name+".prom", output(t, run("prometheus")))

	// TestEvaluate has the pods' own reports.
	document := decode[object](t, output(t, run("json")))
	pods := decode[[]object](t, string(document["pods"]))
	for _, pod := range pods {
		if pod["report"] == nil {
			t.Errorf("pod %s has no report", pod["name"])
		}
		delete(pod, "report")
	}
	document["pods"] = []byte(encode(t, pods))
	wantGolden(t, "fleet/"+name+".json", encode(t, document))

	// A line for each pod as it ends, in any order, and then the fleet's.
	lines := slices.Collect(strings.Lines(output(t, run("ndjson"))))
	if len(lines) != len(pods)+1 {
		t.Fatalf("%d lines of ndjson for %d pods", len(lines), len(pods))
	}
	wantGolden(t, "fleet/"+name+".ndjson", lines[len(pods)])
}

// ofThisRun matches the time of day and the release, which a fleet takes from the plugin.
var ofThisRun = regexp.MustCompile(`\d{4}-\d\d-\d\d[T\s]\d\d:\d\d:\d\d(\.\d+)?|\b` + regexp.QuoteMeta(version.String()) + `\b`)
