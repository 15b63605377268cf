package e2e

import (
	"encoding/base64"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/charmbracelet/x/vt"

	"podtriage/test/testlab"
	"podtriage/test/testlab/terminal"
	"podtriage/test/testlab/verdict"
)

var tuiUpdate = flag.Bool("update-screens", false, "rewrite the golden screens")

// tuiCommand has a debug container's environment: TERM=xterm, and no locale.
func tuiCommand(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(testlab.Podtriage(t), args...)
	cmd.Env, cmd.Dir = []string{"TERM=xterm", testlab.Path}, t.TempDir()
	return cmd
}

// tuiReport is a demo's report, with a made-up pod and node added so that it fills every panel.
func tuiReport(t testing.TB) string {
	t.Helper()
	return filepath.Join(testlab.Root(t), "tui/testdata/report.json")
}

func tuiShow(t *testing.T, width, height int, env ...string) terminal.Session {
	t.Helper()
	return tuiShowFile(t, tuiReport(t), width, height, env...)
}

func tuiShowFile(t *testing.T, report string, width, height int, env ...string) terminal.Session {
	t.Helper()
	cmd := tuiCommand(t, "show", report)
	cmd.Env = append(cmd.Env, env...)
	s := terminal.Open(t, cmd, width, height)
	s.Want("q quit")
	return s
}

func tuiGoldenPath(name string) string { return filepath.Join("testdata", "tui", name+".txt") }

// tuiGolden reads a file of screens, each under a line that names it.
func tuiGolden(t *testing.T, name string) map[string]string {
	t.Helper()
	data, err := os.ReadFile(tuiGoldenPath(name))
	if err != nil {
		t.Fatal(err)
	}
	screens := map[string]string{}
	for _, part := range strings.Split("\n"+strings.TrimSuffix(string(data), "\n"), "\n=== ")[1:] {
		title, screen, _ := strings.Cut(part, "\n")
		screens[title] = screen
	}
	return screens
}

func tuiWantScreen(s terminal.Session, want string) {
	s.WantThat("this:\n"+want, func(screen string) bool { return screen == want })
}

// A tuiStep is the keys that lead to a golden screen.
type tuiStep struct{ title, keys string }

func TestTUIGoldenScreens(t *testing.T) {
	t.Parallel()
	tuiWantGolden(t, tuiReport(t), "", []tuiStep{
		{"overview", ""}, {"finding", "\r"}, {"connects", "\t"}, {"histogram", "v"}, {"slow connects", "v"}, {"exec", "3"},
		{"environment", "l"}, {"probes", "\x1b[C"}, {"http", "6"}, {"app", "7"}, {"dns", "8"}, {"suspects", "9"}, {"node", "0"}, {"help", "?"},
	})
}

// stalled.json is the report of `podtriage demo dependency links`.
func TestTUIGoldenScreensOfAStalledApp(t *testing.T) {
	t.Parallel()
	tuiWantGolden(t, filepath.Join(testlab.Root(t), "tui/testdata/stalled.json"), "stalled-", []tuiStep{
		{"overview", ""}, {"diagnosis", "\r"}, {"effect", "G\r"}, {"waits", "W"},
	})
}

func tuiWantGolden(t *testing.T, report, prefix string, steps []tuiStep) {
	for _, c := range []struct {
		name          string
		width, height int
		env           []string
	}{{"60x15", 60, 15, nil}, {"80x24", 80, 24, nil}, {"250x70", 250, 70, nil}, {"80x24-ascii", 80, 24, []string{"LANG=C", "NO_COLOR=1"}}} {
		t.Run(c.name, func(t *testing.T) {
			testlab.Parallel(t)
			s := tuiShowFile(t, report, c.width, c.height, c.env...)
			if !*tuiUpdate {
				golden := tuiGolden(t, prefix+c.name)
				for _, step := range steps {
					s.Press(step.keys)
					tuiWantScreen(s, golden[step.title])
				}
				return
			}
			var all strings.Builder
			for _, step := range steps {
				s.Press(step.keys)
				time.Sleep(time.Second) // there is no screen yet to wait for
				fmt.Fprintf(&all, "=== %s\n%s\n", step.title, s.Screen())
			}
			if err := os.WriteFile(tuiGoldenPath(prefix+c.name), []byte(all.String()), 0o644); err != nil {
				t.Fatal(err)
			}
		})
	}
}

func TestTUIFollowsResizesAndALateAttach(t *testing.T) {
	testlab.Parallel(t)
	s := tuiShow(t, 0, 0)
	tuiWantScreen(s, tuiGolden(t, "80x24")["overview"])
	for _, size := range [][2]int{{250, 70}, {60, 15}, {80, 24}} {
		if err := s.Attach(size[0], size[1]); err != nil {
			t.Fatal(err)
		}
		tuiWantScreen(s, tuiGolden(t, fmt.Sprintf("%dx%d", size[0], size[1]))["overview"])
		s.Inspect(func(e *vt.Emulator) {
			if !e.IsAltScreen() || !e.CursorHidden() {
				t.Error("the new terminal was not switched to the alternate screen")
			}
		})
	}
	// With no change of size there is no signal. A user then presses a key, or Ctrl-L.
	for _, key := range []string{"k", "\f"} {
		if err := s.Attach(80, 24); err != nil {
			t.Fatal(err)
		}
		s.Press(key)
		tuiWantScreen(s, tuiGolden(t, "80x24")["overview"])
	}
	if err := s.Resize(30, 5); err != nil {
		t.Fatal(err)
	}
	s.Want("too small")
}

// A question that nobody answers is what stalls the start, so none may be asked.
func TestTUINoModeAsksTheTerminalAnything(t *testing.T) {
	testlab.Parallel(t)
	question := regexp.MustCompile(`\x1b\]1\d;\?|\x1b\[[>?]?\d*[nc]|\$p`)
	for _, args := range []string{"version", "env -o json", "env -o text", "env"} {
		s := terminal.Open(t, tuiCommand(t, strings.Fields(args)...), 0, 0)
		if args == "env" {
			s.Want("done")
			s.Press("q")
		}
		if s.WantExit(0); question.MatchString(s.Output()) {
			t.Errorf("podtriage %s asked %q", args, question.FindString(s.Output()))
		}
	}
}

func TestTUILeavesOurEnvironmentAsItWas(t *testing.T) {
	testlab.Parallel(t)
	for _, env := range [][]string{{"A=b"}, {"A=b", "TERM=xterm-256color"}} {
		report := verdict.Parse(t, testlab.Run(t, testlab.Command{Args: []string{"env", "-o", "json"}, Env: env}).Stdout)
		report.WantFigure(t, "env.service-links", "self", "bytes", len(strings.Join(env, "\x00"))+1)
	}
}

func TestTUIEveryEndRestoresTheTerminalAndPrintsTheReport(t *testing.T) {
	testlab.Parallel(t)
	for _, c := range []struct {
		name, keys, failOn string
		code               int
	}{{"q", "q", "critical", 1}, {"Ctrl-C in a prompt", "/\x03", "never", 0}, {"SIGTERM", "", "critical", 1}} {
		t.Run(c.name, func(t *testing.T) {
			cmd := tuiCommand(t, "show", tuiReport(t), "--verbose", "--fail-on", c.failOn)
			s := terminal.Open(t, cmd, 80, 24)
			if s.Want("q quit"); s.Cooked() {
				t.Error("keys would arrive by the line")
			}
			if s.Press(c.keys); c.keys == "" {
				_ = cmd.Process.Signal(syscall.SIGTERM)
			}
			s.WantExit(c.code)
			s.Want("9 critical, 8 warnings")
			s.Inspect(func(e *vt.Emulator) {
				if e.IsAltScreen() || e.CursorHidden() || !s.Cooked() {
					t.Errorf("alternate screen %v, cursor hidden %v, echo %v", e.IsAltScreen(), e.CursorHidden(), s.Cooked())
				}
			})
		})
	}
}

func TestTUIKeepsToWhatTheTerminalCanDo(t *testing.T) {
	testlab.Parallel(t)
	var (
		colour      = regexp.MustCompile(`\x1b\[(\d+;)*(3|4|9|10)\d(;\d+)*m`)
		manyColours = regexp.MustCompile(`[34]8[;:][25]`)
		notASCII    = regexp.MustCompile(`[^\x00-\x7f]`)
	)
	for env, want := range map[string]struct{ colour, unicode bool }{
		"": {true, true}, "LANG=ja_JP.UTF-8": {true, true}, "LANG=en_US.utf8 NO_COLOR=1": {false, true},
		"LANG=en_US.UTF-8 LC_ALL=C": {true, false}, "PODTRIAGE_ASCII=1": {true, false}, "TERM=vt100": {false, false},
	} {
		s := tuiShow(t, 80, 24, strings.Fields(env)...)
		s.Press("/future\r", "clear /future", `\x1b[2J\x1b]0;owned\a`)
		s.Press("2", "Histogram", "q quit")
		out := s.Output()
		if colour.MatchString(out) != want.colour || notASCII.MatchString(out) != want.unicode || manyColours.MatchString(out) {
			t.Errorf("with %q: colour %q and Unicode %q, want %+v", env, colour.FindString(out), notASCII.FindString(out), want)
		}
		if strings.Contains(out, "\x1b]") {
			t.Error("an escape sequence in a name reached the terminal")
		}
	}
}

func TestTUICopiesAFixAndItsCommand(t *testing.T) {
	testlab.Parallel(t)
	const command = "kubectl rollout restart deployment/checkout"
	s := tuiShow(t, 80, 24)
	s.Press("/future\r", "clear /future")
	s.Press("c", "Sent the fix")
	s.Press("C", "Sent the command")
	for _, text := range []string{"Restart it:\n" + command, command} {
		if !strings.Contains(s.Output(), "\x1b]52;c;"+base64.StdEncoding.EncodeToString([]byte(text))+"\a") {
			t.Errorf("%q was not sent to the clipboard", text)
		}
	}
}

func TestTUIIsChosenOnlyWhereItCanWork(t *testing.T) {
	testlab.Parallel(t)
	for script, want := range map[string]string{
		`"$0" show - -v < "$1"`:                   "q quit",
		`"$0" show "$1" -v -o tui < /dev/null`:    "q quit",
		`"$0" show "$1" -v < /dev/null`:           "9 critical, 8 warnings",
		`"$0" show "$1" -v | cat`:                 "9 critical, 8 warnings",
		`TERM=dumb "$0" show "$1" -v`:             "9 critical, 8 warnings",
		`set -m; "$0" show "$1" -v & wait`:        "9 critical, 8 warnings",
		`"$0" env -o tui > /dev/null; echo is $?`: "-o tui needs a terminal, but standard output is not one; use kubectl debug -it, or -o text\nis 2",
	} {
		cmd := exec.Command("sh", "-c", script, testlab.Podtriage(t), tuiReport(t))
		cmd.Env = []string{"TERM=xterm", testlab.Path}
		s := terminal.Open(t, cmd, 120, 24)
		if s.Want(want); want == "q quit" {
			s.Press("q", "9 critical, 8 warnings")
		}
	}
}
