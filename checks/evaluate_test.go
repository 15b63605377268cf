package checks

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"podtriage/checks/internal/advice"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

func TestNoCommandTargetsAContainerThatIsNotRunning(t *testing.T) {
	s := record.Snapshot{
		Place: record.Place{InPod: true, Pod: "web", Namespace: "shop", UID: 1}, App: &record.App{},
		Containers: []record.ContainerState{{Name: "app", App: true, Waiting: "CrashLoopBackOff"}},
	}
	s.ExecProbes, s.Vitals = &record.ExecProbes{Done: true, Blind: record.WatchOwnNamespace}, &record.Vitals{Done: true, Sockets: &record.SocketVitals{}}
	for _, result := range Evaluate(s).Results {
		if strings.Contains(result.Fix, "--target") {
			t.Errorf("%s: %s", result.ID, result.Fix)
		}
	}
	if command := advice.Text(&s, advice.Here.Run("dns")); strings.Contains(command, "--target") {
		t.Error(command)
	}
	s.Containers[0].Running = true
	if !strings.Contains(advice.AccessFix(&s), " --target=app --profile") {
		t.Error(advice.AccessFix(&s))
	}
}

func TestAProbeThatPanickedIsUnknownAndTheRestSurvives(t *testing.T) {
	got := Evaluate(record.Snapshot{
		Progress:   []record.Progress{{Sensor: record.SensorDNS, State: record.Stopped, Failure: "index out of range"}},
		Containers: []record.ContainerState{{Name: "app", App: true, Running: true, Ready: true}},
	})
	if got.Complete || len(got.Results) != 2 || got.Results[1].Status != report.OK {
		t.Fatalf("%+v", got)
	}
	failed := got.Results[0]
	if failed.Status != report.Unknown || failed.Subject != "dns" || !strings.Contains(failed.Evidence[0], "index out of range") {
		t.Errorf("%+v", failed)
	}
}

func TestNoStatusSortsWithUnknown(t *testing.T) {
	if none := report.Status(""); none.AtLeast(report.Warning) || none.Compare(report.Unknown) != 0 {
		t.Error("a result with no status must be neither an alarm nor healthy")
	}
}

func savedSnapshots(t *testing.T) map[string]record.Snapshot {
	t.Helper()
	paths, _ := filepath.Glob("../test/golden/testdata/reports/*.json")
	if len(paths) == 0 {
		t.Fatal("no saved reports")
	}
	snapshots := map[string]record.Snapshot{}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		var saved report.Report
		if err := json.Unmarshal(data, &saved); err != nil {
			t.Fatal(err)
		}
		snapshots[filepath.Base(path)] = saved.Measurements
	}
	return snapshots
}

func TestNoCheckPanicsOrLeavesOutAStatus(t *testing.T) {
	for name, s := range savedSnapshots(t) {
		for _, row := range rows(budgetsOf(&s)) {
			if _, err := row.Judge(&s); err != nil {
				t.Errorf("%s on %s: %v", row.ID, name, err)
			}
		}
	}
}

func TestEveryCallOfKubectlNamesThePluginsCluster(t *testing.T) {
	calls := 0
	for name, s := range savedSnapshots(t) {
		s.Plugin = &record.Plugin{Context: "prod"}
		for _, command := range commandsOf(Evaluate(s).Results) {
			n := strings.Count(command, "kubectl ")
			calls += n
			if strings.Count(command+" ", " --context=prod ") != n {
				t.Errorf("%s: %s", name, command)
			}
		}
	}
	if calls == 0 {
		t.Error("no saved report advises kubectl")
	}
}

func commandsOf(results []report.Result) []string {
	var commands []string
	for _, result := range results {
		texts := append([]string{result.Fix}, result.Evidence...)
		for _, suspect := range result.Suspects {
			commands = append(commands, suspect.Confirm)
			texts = append(texts, suspect.Fix)
		}
		for line := range strings.SplitSeq(strings.Join(texts, "\n"), "\n") {
			if strings.HasPrefix(line, "$ ") {
				commands = append(commands, line)
			}
		}
	}
	return commands
}
