package e2e

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"podtriage/checks/report"
	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

func execCommand(t *testing.T, environ []string, args ...string) testlab.Command {
	testlab.NeedTool(t, "bash")
	return testlab.Command{Args: append([]string{"exec", "--fail-on", "never"}, args...), Env: append(slices.Clone(environ), testlab.Path)}
}

func execScript(t *testing.T, body string) string {
	path := filepath.Join(testlab.OpenTempDir(t), "script")
	testlab.WriteProgram(t, path, "#!/bin/sh\n"+body+"\n")
	return path
}

func TestExecBlamesLinks(t *testing.T) {
	shell := reportOf(t, execCommand(t, envOfServices(1250)), 0).Want(t, "exec.shell", "bash", report.Critical)
	if !strings.Contains(shell.Fix, "enableServiceLinks: false") || shell.Figures["full_cpu_ms"] < 10*shell.Figures["without_links_cpu_ms"] {
		t.Errorf("the links are not shown to be the cause: %+v", shell)
	}
	healthy := reportOf(t, execCommand(t, envOfServices(5)), 0)
	healthy.WantNoAlarm(t)
	healthy.Want(t, "exec.execve", "podtriage", report.OK)
	if figures := healthy.Want(t, "exec.shell", "bash", report.OK).Figures; figures["samples"] < 2 || figures["pipeline_full_ms"] == 0 {
		t.Errorf("too little was timed: %v", figures)
	}
}

func TestExecDoesNotBlameLinksForOtherVariables(t *testing.T) {
	testlab.Slow(t)
	environ := slices.Concat(envFiller(14_000), envOfServices(3))
	timed := reportOf(t, execCommand(t, environ), 0)
	timed.Want(t, "exec.shell", "bash", report.Critical)
	counted := reportOf(t, testlab.Command{Args: []string{"env"}, Env: environ}, 0)
	counted.Want(t, "env.variables", "self", report.Warning)
	for _, result := range slices.Concat(timed.Results, counted.Results) {
		if strings.Contains(result.Fix, "enableServiceLinks") {
			t.Errorf("%s: %s", result.ID, result.Fix)
		}
	}
}

func TestExecTimesAStandInForTheApp(t *testing.T) {
	testlab.Slow(t)
	rep := reportOf(t, execCommand(t, nil, "--pid", startApp(t, testlab.Command{Env: envOfServices(1250)})), 0)
	rep.Want(t, "exec.shell", "bash (app)", report.Critical)
	rep.Want(t, "exec.shell", "bash", report.OK)
}

func TestExecIsAtMostAWarningForAnAppWithNoShell(t *testing.T) {
	testlab.Slow(t)
	if !testlab.Isolate(t) {
		return
	}
	// The app is podtriage itself, which is static, waiting on a pipe in a root that holds nothing else.
	root := testlab.OpenTempDir(t)
	testlab.Run(t, testlab.Command{Program: "cp", Args: []string{testlab.Podtriage(t), filepath.Join(root, "app")}}).WantExit(t, 0)
	if err := unix.Mkfifo(filepath.Join(root, "pipe"), 0o666); err != nil {
		t.Fatal(err)
	}
	chroot := []int{unix.CAP_SYS_CHROOT}
	app := testlab.Start(t, testlab.Command{Program: "chroot", Args: []string{root, "/app", "show", "/pipe"}, Env: envOfServices(1250), Capabilities: chroot})
	testlab.Eventually(t, "the app to start", func() bool {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", app.PID))
		return strings.Contains(string(stat), "(app) S")
	})
	look := execCommand(t, nil, "--pid", strconv.Itoa(app.PID))
	look.Capabilities = chroot
	reportOf(t, look, 0).Want(t, "exec.shell", "bash (app)", report.Warning)
}

func TestExecRunsNoStartupHook(t *testing.T) {
	marker := filepath.Join(testlab.OpenTempDir(t), "ran")
	hook := execScript(t, ": >"+marker)
	hooks := []string{"BASH_ENV=" + hook, "ENV=" + hook, "BASH_FUNC_exit%%=() { . " + hook + "; }", "BASH_FUNC_read%%=() { . " + hook + "; }"}
	reportOf(t, execCommand(t, hooks, "--pid", startApp(t, testlab.Command{Env: append(envFiller(100), hooks...)})), 0).WantNoAlarm(t)
	if _, err := os.Stat(marker); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("a hook ran: %v", err)
	}
	testlab.Run(t, testlab.Command{Program: "bash", Args: []string{"-c", "exit"}, Env: hooks})
	if _, err := os.Stat(marker); err != nil {
		t.Errorf("the hooks do not run in a plain bash either: %v", err)
	}
}

func TestExecTooBigIsAFinding(t *testing.T) {
	testlab.Slow(t)
	testlab.Parallel(t)
	look := execCommand(t, nil, "--env-file", "-")
	look.Stdin = strings.Join(envOfServices(20_000), "\n")
	result := reportOf(t, look, 0).Want(t, "exec.execve", "podtriage (file)", report.Critical)
	if !strings.Contains(result.Summary, "argument list too long") || !strings.Contains(result.Fix, "enableServiceLinks") {
		t.Errorf("%+v", result)
	}
}

// The bound is on CPU, as a shell's times builtin reports it for its children, so load cannot fail it.
func TestExecStopsAtItsBudget(t *testing.T) {
	testlab.Slow(t)
	look := execCommand(t, nil, "--env-file", "-", "-o", "json")
	look.Program, look.Args = "bash", append([]string{"-c", `"$0" "$@"; times >&2`, testlab.Podtriage(t)}, look.Args...)
	look.Stdin = strings.Join(envOfServices(4500), "\n")
	res := testlab.Run(t, look)
	rep := verdict.Parse(t, res.Stdout)
	if summary := rep.Want(t, "exec.shell", "bash (file)", report.Critical).Summary; !strings.Contains(summary, "at least") {
		t.Error(summary)
	}
	rep.WantFigure(t, "exec.shell", "bash (file)", "lower_bound", 1)
	var ownUser, ownSystem, user, system float64
	if _, err := fmt.Sscanf(res.Stderr, "0m%fs 0m%fs\n0m%fs 0m%fs", &ownUser, &ownSystem, &user, &system); err != nil || user+system > 2 {
		t.Errorf("times printed %q (%v); want at most 2 s", res.Stderr, err)
	}
}

func TestExecWaitingIsNoAlarm(t *testing.T) {
	testlab.Slow(t)
	slow := execScript(t, "sleep 0.12")
	rep := reportOf(t, execCommand(t, envOfServices(30), "--shell", slow), 0)
	rep.WantNoAlarm(t)
	if result := rep.Get(t, "exec.shell", slow); result.Figures["full_ms"] < 120 || !strings.Contains(result.Summary, "of CPU") {
		t.Errorf("the wait is not shown: %+v", result)
	}
}

func TestExecBrokenShellIsUnknown(t *testing.T) {
	testlab.Parallel(t)
	broken := execScript(t, "exit 7")
	if summary := reportOf(t, execCommand(t, nil, "--shell", broken), 3).Want(t, "exec.shell", broken, report.Unknown).Summary; !strings.Contains(summary, "status 7") {
		t.Error(summary)
	}
	reportOf(t, testlab.Command{Args: []string{"exec"}, Env: []string{"PATH=/nowhere"}}, 0).Want(t, "exec.shell", "shell", report.Unknown)
}

func TestExecLeavesNoChildAfterAnySignal(t *testing.T) {
	testlab.Parallel(t)
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGKILL} {
		t.Run(unix.SignalName(signal), func(t *testing.T) {
			pidFile := filepath.Join(testlab.OpenTempDir(t), "pid")
			run := testlab.Start(t, execCommand(t, nil, "-o", "json", "--shell", execScript(t, "echo $$ >"+pidFile+"; exec sleep 600")))
			var pid []byte
			testlab.Eventually(t, "the child", func() bool {
				pid, _ = os.ReadFile(pidFile)
				return len(pid) > 0
			})
			run.Signal(t, signal)
			res := run.Wait(t)
			testlab.Eventually(t, "the child's end", func() bool {
				stat, err := os.ReadFile("/proc/" + strings.TrimSpace(string(pid)) + "/stat")
				return err != nil || strings.Contains(string(stat), ") Z ")
			})
			if signal == syscall.SIGKILL {
				return
			}
			res.WantExit(t, 3)
			rep := verdict.Parse(t, res.Stdout)
			if rep.Want(t, "run.incomplete", "run", report.Unknown); rep.Complete {
				t.Error("the report claims to be complete")
			}
		})
	}
}
