package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"podtriage/checks/report"
	"podtriage/internal/servicelinks"
	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

// envOfServices gives eight links for each of so many Services.
func envOfServices(count int) []string {
	var environ []string
	for i := range count {
		environ = append(environ, envOfService(fmt.Sprintf("svc-%05d", i), fmt.Sprintf("10.96.%d.%d", 100+i/100, 100+i%100))...)
	}
	return environ
}

func envOfService(name, address string) []string {
	return servicelinks.Service{Name: name, ClusterIP: address, Ports: []servicelinks.Port{{Name: "http", Number: 80}}}.Variables()
}

// envOfPod is the least that a pod has. Its API Service is on loopback.
func envOfPod(more ...[]string) []string {
	return slices.Concat([]string{testlab.Path}, envOfService("kubernetes", "127.0.0.1"), slices.Concat(more...))
}

func envFiller(count int) []string {
	environ := make([]string, count)
	for i := range environ {
		environ[i] = fmt.Sprintf("FEATURE_FLAG_%05d=some-value", i)
	}
	return environ
}

// reportOf runs a command for its JSON report.
func reportOf(t *testing.T, c testlab.Command, wantExit int) verdict.Report {
	t.Helper()
	c.Args = append(slices.Clone(c.Args), "-o", "json")
	res := testlab.Run(t, c)
	res.WantExit(t, wantExit)
	return verdict.Parse(t, res.Stdout)
}

// startApp starts a process and waits until /proc shows it under its own name.
func startApp(t *testing.T, c testlab.Command) string {
	t.Helper()
	c.Program, c.Args = "sleep", []string{"600"}
	pid := testlab.Start(t, c).PID
	awaitSleeping(t, pid)
	return strconv.Itoa(pid)
}

func awaitSleeping(t *testing.T, pid int) {
	t.Helper()
	testlab.Eventually(t, "the app to start", func() bool {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		return strings.Contains(string(stat), "(sleep) S")
	})
}

func TestEnvCountsLinksExactly(t *testing.T) {
	testlab.Parallel(t)
	own := []string{testlab.Path, "DB_SERVICE_HOST=10.0.0.1", "DB_SERVICE_PORT=5432"}
	environ := append(envOfServices(1250), own...)
	rep := reportOf(t, testlab.Command{Args: []string{"env"}, Env: environ}, 0)
	if fix := rep.Want(t, "env.service-links", "self", report.Warning).Fix; !strings.Contains(fix, "enableServiceLinks: false") {
		t.Errorf("the fix is %q", fix)
	}
	for figure, want := range map[string]int{
		"variables": 10_003, "link_variables": 10_000, "services": 1250, "bytes": len(strings.Join(environ, "\x00")) + 1,
	} {
		rep.WantFigure(t, "env.service-links", "self", figure, want)
	}
	reportOf(t, testlab.Command{Args: []string{"env"}, Env: append(envOfServices(5), own...)}, 0).WantNoAlarm(t)
}

// The kernel is the judge: an exec that fills the predicted room works, and one byte more fails.
func TestEnvHeadroomIsTheKernels(t *testing.T) {
	testlab.Parallel(t)
	program := testlab.NeedTool(t, "true")
	environ := envOfServices(3000)
	figures := reportOf(t, testlab.Command{Args: []string{"env"}, Env: environ}, 0).Get(t, "env.size-limit", "self").Figures
	tooBig := func(environ []string, args ...string) bool {
		err := (&exec.Cmd{Path: program, Args: append([]string{"t"}, args...), Env: environ}).Run()
		if err != nil && !errors.Is(err, syscall.E2BIG) {
			t.Fatal(err)
		}
		return err != nil
	}

	const overhead = 1 + 8 // an argument's NUL and its pointer
	room := int(figures["limit_bytes"]-figures["used_bytes"]) - (len(program) + 1) - (len("t") + overhead)
	var args []string
	for ; room > 100_000; room -= 50_000 + overhead {
		args = append(args, strings.Repeat("a", 50_000))
	}
	last := strings.Repeat("a", room-overhead)
	if tooBig(environ, append(args, last)...) || !tooBig(environ, append(args, last+"a")...) {
		t.Errorf("the kernel's limit is not at %v", figures)
	}
	// The command line may take the room of one Service.
	if fit := 3000 + int(figures["services_left"]); tooBig(envOfServices(fit-1)) || !tooBig(envOfServices(fit+1)) {
		t.Errorf("the kernel's limit is not at %d Services", fit)
	}
}

func TestEnvSingleStringLimitIsTheKernels(t *testing.T) {
	testlab.Parallel(t)
	program := testlab.NeedTool(t, "true")
	for _, size := range []int{128 << 10, 128<<10 + 1} {
		entry := "BIG=" + strings.Repeat("x", size-len("BIG=")-1)
		want, wantExit := report.Warning, 0
		if errors.Is((&exec.Cmd{Path: program, Env: []string{entry}}).Run(), syscall.E2BIG) {
			want, wantExit = report.Critical, 1
		}
		reportOf(t, testlab.Command{Args: []string{"env", "--env-file", "-"}, Stdin: entry}, wantExit).Want(t, "env.size-limit", "file", want)
	}
}

func TestEnvReadsAnAppPastOneMebibyte(t *testing.T) {
	testlab.Parallel(t)
	pid := startApp(t, testlab.Command{Env: envOfServices(3750)})
	rep := reportOf(t, testlab.Command{Args: []string{"env", "--pid", pid}}, 0)
	rep.WantFigure(t, "env.service-links", "app", "link_variables", 30_000)
	rep.Want(t, "env.size-limit", "app", report.Warning)
	rep.Want(t, "env.service-links", "self", report.OK)
}

func TestEnvFindsTheAppAndItsDrift(t *testing.T) {
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	// Only the shell's child has the stale links, so the counts show which process was read.
	stale := slices.Concat(envOfService("moved", "10.96.0.5"), envOfService("gone", "10.96.0.6"))
	pod := testlab.NewPod(t, testlab.Command{
		Program: "sh", Args: []string{"-c", "env " + strings.Join(stale, " ") + " sleep 600; exit"}, Env: envOfPod(),
	})
	today := envOfPod(envOfService("moved", "10.96.0.7"), envOfServices(3))
	var rep verdict.Report
	testlab.Eventually(t, "the app to start", func() bool {
		rep = reportOf(t, testlab.Command{Pod: pod, Args: []string{"env"}, Env: today}, 0)
		return rep.Measurements.App.Name == "sleep" && rep.Measurements.Env.Drift != nil
	})
	rep.WantFigure(t, "env.service-links", "app", "services", 3)
	rep.Want(t, "env.drift", "app", report.Info)
	for figure, want := range map[string]int{"services_added": 3, "services_removed": 1, "services_changed": 1} {
		rep.WantFigure(t, "env.drift", "app", figure, want)
	}
}

func TestEnvClearedIsNoDrift(t *testing.T) {
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	pod := testlab.NewPod(t, testlab.Command{Program: "sh", Args: []string{"-c", "env -i " + testlab.Path + " sleep 600; exit"}, Env: envOfPod(envOfServices(3))})
	var rep verdict.Report
	testlab.Eventually(t, "the app to start", func() bool {
		rep = reportOf(t, testlab.Command{Pod: pod, Args: []string{"env"}, Env: envOfPod(envOfServices(3))}, 0)
		return rep.Measurements.App.Name == "sleep" && rep.Measurements.Env.Drift != nil
	})
	if summary := rep.Want(t, "env.drift", "app", report.Info).Summary; !strings.Contains(summary, "cleared") {
		t.Errorf("no Service has changed, but: %s", summary)
	}
}

func TestEnvOfOursStandsInForAnOverwrittenOne(t *testing.T) {
	testlab.Parallel(t)
	testlab.NeedTool(t, "perl")
	if !testlab.Isolate(t) {
		return
	}
	env := envOfPod(envOfServices(3))
	pod := testlab.NewPod(t, testlab.Command{Program: "perl", Args: []string{"-e", `$0 = "x" x 300; $| = 1; print "set"; sleep 600`}, Env: env})
	testlab.Eventually(t, "the title", func() bool { return pod.Init.Stdout() == "set" })
	for services, want := range map[int]report.Status{3: report.Info, 300: report.Warning} {
		rep := reportOf(t, testlab.Command{Pod: pod, Args: []string{"env"}, Env: envOfPod(envOfServices(services))}, 0)
		if summary := rep.Want(t, "env.service-links", "app", report.Info).Summary; !strings.Contains(summary, "overwritten") || rep.Status != want {
			t.Errorf("with %d Services, want %s:\n%s", services, want, rep)
		}
	}
}

func TestEnvOutOfReachIsUnknown(t *testing.T) {
	testlab.Parallel(t)
	t.Run("another user's", func(t *testing.T) {
		testlab.NeedRoot(t)
		pid := startApp(t, testlab.Command{Env: envOfServices(1), User: &testlab.User{UID: 1000, GID: 2000}})
		look := testlab.Command{Args: []string{"env", "--pid", pid}, Env: envOfPod(), User: &testlab.User{UID: 1000, GID: 1000}}
		if fix := reportOf(t, look, 3).Want(t, "env.service-links", "app", report.Unknown).Fix; !strings.Contains(fix, `"runAsUser":1000,"runAsGroup":2000`) {
			t.Errorf("the command does not give the app's IDs: %s", fix)
		}
		look.User.GID = 2000
		reportOf(t, look, 0).WantFigure(t, "env.service-links", "app", "link_variables", 8)
	})
	t.Run("overwritten by a process title", func(t *testing.T) {
		testlab.NeedTool(t, "perl")
		app := testlab.Start(t, testlab.Command{Program: "perl", Args: []string{"-e", `$0 = "x" x 300; $| = 1; print "set"; sleep 600`}, Env: envOfServices(300)})
		testlab.Eventually(t, "the title", func() bool { return app.Stdout() == "set" })
		rep := reportOf(t, testlab.Command{Args: []string{"env", "--pid", strconv.Itoa(app.PID)}}, 3)
		if summary := rep.Want(t, "env.service-links", "app", report.Unknown).Summary; !strings.Contains(summary, "overwritten") {
			t.Error(summary)
		}
	})
}

func TestEnvCollisions(t *testing.T) {
	testlab.Parallel(t)
	links := slices.Concat(envOfService("redis", "10.96.0.2"), envOfService("shop-web", "10.96.0.3"), envOfService("other", "10.96.0.4"))
	rep := reportOf(t, testlab.Command{Args: []string{"env"}, Env: append(links, "HOSTNAME=shop-web-7d9f8b6c5d-x7k2p")}, 0)
	rep.Want(t, "env.collision", "REDIS_PORT", report.Warning)
	rep.Want(t, "env.collision", "SHOP_WEB_PORT", report.Info)
	if found := rep.All("env.collision"); len(found) != 2 {
		t.Errorf("want two collisions:\n%s", rep)
	}

	// Our environment lacks the app's own env, which wins over the link.
	redis := envOfService("redis", "10.96.0.2")
	overridden := slices.DeleteFunc(slices.Clone(redis), func(entry string) bool { return strings.HasPrefix(entry, "REDIS_PORT=") })
	pid := startApp(t, testlab.Command{Env: append(overridden, "REDIS_PORT=6379")})
	reportOf(t, testlab.Command{Args: []string{"env", "--pid", pid}, Env: redis}, 0).WantNoAlarm(t)
}

func TestEnvFileAsRealToolsWriteIt(t *testing.T) {
	testlab.Parallel(t)
	environ := append(envOfServices(40), testlab.Path, "HOME=/", "MOTD=two\nlines 'and' \"quotes\"")
	for _, tool := range [][]string{{"env"}, {"env", "-0"}, {"cat", "/proc/self/environ"}, {"sh", "-c", "export -p"}, {"bash", "-c", "export -p"}} {
		testlab.NeedTool(t, tool[0])
		path := filepath.Join(t.TempDir(), "saved")
		saved := testlab.Run(t, testlab.Command{Program: tool[0], Args: tool[1:], Env: environ}).Stdout
		if err := os.WriteFile(path, []byte(saved), 0o644); err != nil {
			t.Fatal(err)
		}
		rep := reportOf(t, testlab.Command{Args: []string{"env", "--env-file", path}}, 0)
		rep.WantFigure(t, "env.service-links", "file", "link_variables", 320)
		if len(tool) < 3 { // shells add variables of their own
			rep.WantFigure(t, "env.service-links", "file", "variables", len(environ))
			rep.WantFigure(t, "env.service-links", "file", "bytes", len(strings.Join(environ, "\x00"))+1)
		}
	}
}
