// Package e2e drives the real binaries, on loopback and in private namespaces.
package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"podtriage/checks"
	"podtriage/checks/report"
	"podtriage/test/testlab"
)

func TestWrongCallsGetOneLine(t *testing.T) {
	testlab.Parallel(t)
	for call, want := range map[string]string{
		"--frobnicate":                    "--frobnicate",
		"conect":                          `"conect" is neither a command nor a target`,
		"db.example.com":                  `"db.example.com": no port; use HOST:PORT`,
		"connect":                         "use: podtriage connect TARGET...",
		"connect 127.0.0.1:99999":         "1 to 65535",
		"connect -c 0 127.0.0.1:1":        `"-c, --count" flag: use a whole number`,
		"connect -d 30 127.0.0.1:1":       "such as 500ms",
		"connect --rate NaN 127.0.0.1:1":  "0 for unpaced",
		"connect --close rst 127.0.0.1:1": "half-open or normal",
		"connect -4 -6 127.0.0.1:1":       "exclude each other",
		"connect -6 127.0.0.1:1":          "not an IPv6 address",
		"http 127.0.0.1:1":                "http://127.0.0.1:1/healthz",
		"dns --resolv-conf /bin/sh x":     "a resolv.conf is plain text",
		"dns --dns-server a.b x":          "use IP, IP:PORT",
		"env -o yaml":                     "use auto, tui, text, markdown",
		"env --fail-on info":              "use critical, warning",
		"env --rate 5":                    "--rate does not apply to podtriage env",
		"env extra":                       `unexpected argument "extra"`,
		"env --pid 4194303":               "no such process",
		"env --env-file /no/such":         "cannot read /no/such: no such file",
		"env --env-file /":                "is a directory",
		"env --env-file - --pod-file -":   "only one file",
		"env --save /no/such/report.json": "cannot save to /no/such/report.json",
		"exec --shell /no/such":           `bad shell "/no/such"`,
		"show -":                          "no podtriage report",
		"explain no.such":                 `no check is named "no.such"`,
		"demo nothing":                    `no fault is named "nothing"`,
	} {
		res := testlab.Run(t, testlab.Command{Args: strings.Fields(call)})
		if res.ExitCode != 2 || res.Stdout != "" || strings.Count(res.Stderr, "\n") != 1 || !strings.Contains(res.Stderr, want) {
			t.Errorf("podtriage %s: %+v; want exit 2 and one line with %q", call, res, want)
		}
	}
}

func TestFailOn(t *testing.T) {
	testlab.Parallel(t)
	for level, want := range map[string]int{"critical": 0, "warning": 1, "unknown": 1, "never": 0} {
		reportOf(t, testlab.Command{Args: []string{"env", "--fail-on", level}, Env: envOfServices(300)}, want)
	}
	reportOf(t, testlab.Command{Args: []string{"env", "--fail-on", "unknown"}}, 0)
	reportOf(t, testlab.Command{Args: []string{"env"}, Env: envOfServices(5800)}, 1).Want(t, "env.size-limit", "self", report.Critical)
}

func TestHelpAndExplainFitEightyColumns(t *testing.T) {
	testlab.Parallel(t)
	calls := [][]string{{"--help"}, {"explain"}}
	for name := range strings.FieldsSeq("env exec connect dns http probes app node lint show diff explain demo completion version help") {
		calls = append(calls, []string{name, "--help"})
	}
	for _, check := range checks.Catalog() {
		calls = append(calls, []string{"explain", check.ID})
	}
	for _, args := range calls {
		res := testlab.Run(t, testlab.Command{Args: args})
		res.WantExit(t, 0)
		wantPlainText(t, res.Stdout)
		if args[len(args)-1] == "--help" && !strings.Contains(res.Stdout, "Examples\n  ") {
			t.Errorf("%v has no example", args)
		}
	}
}

func wantPlainText(t *testing.T, text string) {
	t.Helper()
	for line := range strings.SplitSeq(text, "\n") {
		if len([]rune(line)) > 80 || strings.ContainsAny(line, "\x1b\r") {
			t.Errorf("not plain text of 80 columns: %q", line)
		}
	}
}

func TestShowGivesWhatTheRunGave(t *testing.T) {
	testlab.Parallel(t)
	saved := filepath.Join(testlab.OpenTempDir(t), "report.json")
	run := testlab.Run(t, testlab.Command{Args: []string{"env", "--save", saved, "--fail-on", "warning"}, Env: envOfServices(300)})
	run.WantExit(t, 1)
	wantPlainText(t, run.Stdout)
	if shown := testlab.Run(t, testlab.Command{Args: []string{"show", saved, "--fail-on", "warning"}}); shown != run {
		t.Errorf("the run gave %+v\nand show gave %+v", run, shown)
	}
}

func TestSaveOnAFullDiskKeepsTheOldFile(t *testing.T) {
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	disk := t.TempDir()
	if err := unix.Mount("tmpfs", disk, "tmpfs", 0, "nr_blocks=1"); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = unix.Unmount(disk, 0) }()
	saved := filepath.Join(disk, "report.json")
	if err := os.WriteFile(saved, []byte("old"), 0o644); err != nil {
		t.Fatal(err)
	}
	res := testlab.Run(t, testlab.Command{Args: []string{"env", "--save", saved}})
	res.WantExit(t, 2)
	if !strings.Contains(res.Stderr, "no space left") || !strings.Contains(res.Stdout, "env.service-links") {
		t.Errorf("want the cause, and the report all the same: %+v", res)
	}
	content, _ := os.ReadFile(saved)
	if files, _ := os.ReadDir(disk); string(content) != "old" || len(files) != 1 {
		t.Errorf("the folder has %v, and the file %q", files, content)
	}
}

func TestClosedOutputStillSaves(t *testing.T) {
	testlab.Parallel(t)
	dir := testlab.OpenTempDir(t)
	// Descriptor 4 is a pipe whose reader has gone.
	const script = `mkfifo pipe; exec 3<>pipe 4>pipe 3<&-; exec "$0" env --save report.json >&4`
	res := testlab.Run(t, testlab.Command{Program: "sh", Args: []string{"-c", script, testlab.Podtriage(t)}, Dir: dir, Env: []string{testlab.Path}})
	res.WantExit(t, 2)
	if !strings.Contains(res.Stderr, "broken pipe") {
		t.Error(res.Stderr)
	}
	testlab.Run(t, testlab.Command{Args: []string{"show", filepath.Join(dir, "report.json")}}).WantExit(t, 0)
}

func TestDemoFindsItsFaults(t *testing.T) {
	testlab.Slow(t)
	testlab.Quiet(t)
	testlab.NeedTool(t, "bash")
	res := testlab.Run(t, testlab.Command{Args: []string{"demo", "--verbose"}, Env: []string{testlab.Path}})
	res.WantExit(t, 0)
	stackFrames := regexp.MustCompile(`(?m)^.*\.(go|s):\d+\)$`) // which are never wrapped
	wantPlainText(t, stackFrames.ReplaceAllString(res.Stdout, "")+res.Stderr)
	for _, want := range []string{"staged", "CRITICAL  exec.shell", "1,250 Services", "connect.syn-loss", "round trips", "█"} {
		if !strings.Contains(res.Stdout, want) {
			t.Errorf("no %q in:\n%s", want, res.Stdout)
		}
	}
}
