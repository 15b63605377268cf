package e2e

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"

	"podtriage/test/testlab"
)

// completionCases map what is typed before one Tab to the line after it.
var completionCases = map[string]string{
	"li":                         "lint",
	"-o json li":                 "-o json lint",
	"lint --fa":                  "lint --fail-on",
	"lint --fail-on w":           "lint --fail-on warning",
	"lint --output=pro":          "lint --output=prometheus",
	"lint --ra":                  "lint --ra", // not one of its flags
	"connect --ra":               "connect --rate",
	"connect --close h":          "connect --close half-open",
	"127.0.0.1:1 --env":          "127.0.0.1:1 --env-file",
	"lint sa":                    "lint saved.json",
	"diff saved.json sa":         "diff saved.json saved.json",
	"env --save sa":              "env --save saved.json",
	"connect sa":                 "connect sa", // a target is no file
	"connect --count sa":         "connect --count sa",
	"explain lint.col":           "explain lint.collision",
	"help expl":                  "help explain",
	"completion z":               "completion zsh",
	"--save lint completion fis": "--save lint completion fish",
}

// completionFolder holds the shell's script, and one file to complete.
func completionFolder(t *testing.T, shell string) string {
	t.Helper()
	res := testlab.Run(t, testlab.Command{Args: []string{"completion", shell}})
	res.WantExit(t, 0)
	dir := t.TempDir()
	for name, text := range map[string]string{"_podtriage": res.Stdout, "saved.json": ""} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestCompletionOnATerminal(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		shell []string
		load  string
	}{
		"bash":          {[]string{"bash", "--norc", "--noprofile"}, "source ./_podtriage"},
		"zsh sourced":   {[]string{"zsh", "-f"}, "autoload compinit; compinit -uD; source ./_podtriage"},
		"zsh, on fpath": {[]string{"zsh", "-f"}, "fpath=($PWD $fpath); autoload compinit; compinit -uD"},
	} {
		t.Run(name, func(t *testing.T) {
			testlab.Parallel(t)
			cmd := exec.Command(testlab.NeedTool(t, c.shell[0]), c.shell[1:]...)
			cmd.Dir = completionFolder(t, c.shell[0])
			cmd.Env = []string{testlab.Path, "TERM=xterm", "HOME=" + cmd.Dir, "REAL=" + testlab.Podtriage(t)}
			enter := completionTerminal(t, cmd)
			enter(c.load + `; podtriage() { if [[ $1 == __complete ]]; then "$REAL" "$@"; else echo "<""<$*>"">"; fi; }; podtriage`)
			for typed, want := range completionCases {
				if got := enter("podtriage " + typed + "\t"); got != want && got != want+"=" { // zsh adds the =
					t.Errorf("%q became %q, want %q", typed, got, want)
				}
			}
		})
	}
}

// completionTerminal starts a shell. enter types a line, and returns what it printed between << and >>.
func completionTerminal(t *testing.T, cmd *exec.Cmd) (enter func(string) string) {
	t.Helper()
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 50, Cols: 200})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		terminal.Close()
	})
	var mu sync.Mutex
	var screen []byte
	go func() {
		for buffer, err := make([]byte, 4096), error(nil); err == nil; {
			var n int
			n, err = terminal.Read(buffer)
			mu.Lock()
			screen = append(screen, buffer[:n]...)
			mu.Unlock()
		}
	}()
	return func(line string) string {
		if _, err := terminal.WriteString(line + "\n"); err != nil {
			t.Fatal(err)
		}
		var printed []byte
		testlab.Eventually(t, "the shell to run "+line, func() bool {
			mu.Lock()
			defer mu.Unlock()
			before, after, done := bytes.Cut(screen, []byte(">>"))
			if done {
				printed, screen = before[bytes.LastIndex(before, []byte("<<"))+2:], after
			}
			return done
		})
		return string(printed)
	}
}

func TestCompletionInFish(t *testing.T) {
	testlab.Parallel(t)
	const script = "function podtriage; $REAL $argv; end; source ./_podtriage; complete -C $argv[1]"
	fish, dir := testlab.NeedTool(t, "fish"), completionFolder(t, "fish")
	for typed, want := range completionCases {
		res := testlab.Run(t, testlab.Command{
			Program: fish, Dir: dir, Env: []string{testlab.Path, "HOME=" + t.TempDir(), "REAL=" + testlab.Podtriage(t)},
			Args: []string{"--no-config", "-c", script, "podtriage " + typed},
		})
		// fish also offers looser matches, but takes the one that starts with the word.
		got, start := typed, strings.LastIndexByte(typed, ' ')+1
		for line := range strings.Lines(res.Stdout) {
			if word, _, _ := strings.Cut(strings.TrimSpace(line), "\t"); strings.HasPrefix(word, typed[start:]) {
				got = typed[:start] + word
			}
		}
		if got != want || res.Stderr != "" {
			t.Errorf("%q became %q, want %q\n%s%s", typed, got, want, res.Stdout, res.Stderr)
		}
	}
}

func TestCompletionRefusesAnotherShell(t *testing.T) {
	testlab.Parallel(t)
	res := testlab.Run(t, testlab.Command{Args: []string{"completion", "tcsh"}})
	res.WantExit(t, 2)
	if res.Stdout != "" || !strings.Contains(res.Stderr, "bash, zsh or fish") {
		t.Errorf("got %+v", res)
	}
}

func TestThePluginCompletesUnderTheNameThatKubectlRuns(t *testing.T) {
	testlab.Parallel(t)
	link := filepath.Join(testlab.OpenTempDir(t), "kubectl_complete-podtriage")
	if err := os.Symlink(testlab.Plugin(t), link); err != nil {
		t.Fatal(err)
	}
	for typed, want := range map[string]string{
		"li":                         "lint",
		"web --dry":                  "--dry-run",
		"web -o ma":                  "markdown",
		"web -- d":                   "dns", // not diff or demo, which do not run in a pod
		"web -- connect --close hal": "half-open",
	} {
		res := testlab.Run(t, testlab.Command{Program: link, Args: strings.Fields(typed)})
		lines := strings.Split(strings.TrimSpace(res.Stdout), "\n") // the last is cobra's directive
		if word, _, _ := strings.Cut(lines[0], "\t"); word != want || len(lines) != 2 {
			t.Errorf("%q gives %+v, want %q alone", typed, res, want)
		}
	}
}
