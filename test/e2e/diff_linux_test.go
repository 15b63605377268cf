package e2e

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"podtriage/test/testlab"
)

// diffSave runs a command and gives the path of its report.
func diffSave(t *testing.T, c testlab.Command) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report.json")
	c.Args = append(c.Args, "--save", path, "--fail-on", "never")
	testlab.Run(t, c).WantExit(t, 0)
	return path
}

// diffChanges gives each change's kind by "ID SUBJECT".
func diffChanges(t *testing.T, before, after string, wantExit int) map[string]string {
	t.Helper()
	res := testlab.Run(t, testlab.Command{Args: []string{"diff", before, after, "-o", "json"}})
	res.WantExit(t, wantExit)
	var document struct {
		Regression bool
		Changes    []struct{ ID, Subject, Change string }
	}
	if err := json.Unmarshal([]byte(res.Stdout), &document); err != nil || document.Regression != (wantExit == 1) {
		t.Fatalf("%v\n%s", err, res.Stdout)
	}
	changes := map[string]string{}
	for _, c := range document.Changes {
		changes[c.ID+" "+c.Subject] = c.Change
	}
	return changes
}

func TestDiffProvesThatLinksAreOff(t *testing.T) {
	testlab.Parallel(t)
	bloated := diffSave(t, testlab.Command{Args: []string{"env"}, Env: append(envOfServices(1250), envOfService("redis", "10.96.0.9")...)})
	clean := diffSave(t, testlab.Command{Args: []string{"env"}})
	if got := diffChanges(t, bloated, clean, 0); got["env.service-links self"] != "fixed" || got["env.collision REDIS_PORT"] != "gone" {
		t.Errorf("got %v", got)
	}
	if got := diffChanges(t, clean, bloated, 1); got["env.service-links self"] != "new" {
		t.Errorf("the other way round: %v", got)
	}
	other := diffSave(t, testlab.Command{Args: []string{"lint", lintChart}})
	if got := diffChanges(t, bloated, other, 1); got["env.service-links self"] != "unconfirmed" {
		t.Errorf("against a run that did not look: %v", got)
	}

	log := testlab.Run(t, testlab.Command{Args: []string{"show", clean, "-o", "ndjson"}}).Stdout
	text := testlab.Run(t, testlab.Command{Args: []string{"diff", bloated, "-"}, Stdin: "a line of the log\n" + log})
	text.WantExit(t, 0)
	wantPlainText(t, text.Stdout)
	for _, want := range []string{"FIXED        env.service-links  self", "services: 1,251 -> 0", "No regression: 1 fixed, 1 gone"} {
		if !strings.Contains(text.Stdout, want) {
			t.Errorf("no %q in:\n%s", want, text.Stdout)
		}
	}
}

func TestDiffOfHealthyRunsIsNoRegression(t *testing.T) {
	testlab.Slow(t)
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	lab := testlab.NewNetwork(t)
	lab.Server.Accept(t, ":8000")
	run := testlab.Command{Net: lab.Client, Env: []string{testlab.Path}, Args: []string{testlab.ServerIP + ":8000", "--rate", "300"}}
	first, second := diffSave(t, run), diffSave(t, run)
	diffChanges(t, first, second, 0)
	diffChanges(t, second, first, 0)
}

func TestDiffProvesThatLossHasEnded(t *testing.T) {
	testlab.Slow(t)
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	const target = testlab.ServerIP + ":8000"
	lab := testlab.NewNetwork(t)
	lab.Server.Accept(t, ":8000")
	connect := func(count string) string {
		return diffSave(t, testlab.Command{Net: lab.Client, Args: []string{"connect", target, "--rate", "300", "-c", count}})
	}
	clean, tooFew := connect("300"), connect("20")
	lab.Router.Filter(t, "forward", "tcp flags == syn numgen inc mod 20 == 10 drop")
	lossy := connect("300")
	for _, c := range []struct {
		before, after, want string
		exit                int
	}{{lossy, clean, "fixed", 0}, {lossy, tooFew, "unconfirmed", 3}, {clean, lossy, "new", 1}, {lossy, connect("300"), "unchanged", 0}} {
		if got := diffChanges(t, c.before, c.after, c.exit); got["connect.syn-loss "+target] != c.want {
			t.Errorf("got %v, want %s", got, c.want)
		}
	}
}

func TestDiffRefusesWrongCalls(t *testing.T) {
	testlab.Parallel(t)
	for call, want := range map[string]string{
		"diff - -": "only one report", "diff a b -o prometheus": "use text, markdown, html or json", "diff " + lintChart + " -": "chart.yaml: no podtriage report",
	} {
		res := testlab.Run(t, testlab.Command{Args: strings.Fields(call)})
		if res.WantExit(t, 2); res.Stdout != "" || !strings.Contains(res.Stderr, want) {
			t.Errorf("%s: got %+v, want %q", call, res, want)
		}
	}
}
