//go:build linux

package cluster

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"

	"podtriage/checks/report"
	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

// pluginScreen is the plugin on an emulated terminal.
type pluginScreen struct {
	*vt.SafeEmulator
	cmd      *exec.Cmd
	keyboard *os.File
	drawn    chan struct{} // closed when the plugin has written all
}

func startPluginScreen(t *testing.T, c *testlab.Cluster, args ...string) pluginScreen {
	t.Helper()
	cmd := c.Cmd(t, testlab.Plugin(t), args...)
	cmd.Env = append(cmd.Env, "TERM=xterm")
	const columns, rows = 100, 60
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: columns, Rows: rows})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), terminal.Close() })
	screen := pluginScreen{vt.NewSafeEmulator(columns, rows), cmd, terminal, make(chan struct{})}
	go func() { _, _ = io.Copy(terminal, screen.SafeEmulator) }() // its answers to queries
	go func() {
		defer close(screen.drawn)
		_, _ = io.Copy(screen.SafeEmulator, terminal)
	}()
	return screen
}

func (s pluginScreen) quit(t *testing.T) {
	t.Helper()
	if _, err := s.keyboard.WriteString("q"); err != nil {
		t.Fatal(err)
	}
	<-s.drawn
}

func TestPluginShowsAThrottledSidecarOnTheLiveScreen(t *testing.T) {
	t.Parallel()
	c := testlab.NewCluster(t)
	c.StartApps(t, withSidecar("web", c.ImageWith(t, sickAppPackage), "-burn"))
	screen := startPluginScreen(t, c, "web", "--", "app", "-d", "5s")
	testlab.Eventually(t, "the sidecar's fix on the live screen", func() bool {
		return screen.IsAltScreen() && strings.Contains(screen.Render(), "CPU limit of container proxy from 50m")
	})
	screen.quit(t)
}

func TestPluginShowsTheLiveScreenAndSavesLocally(t *testing.T) {
	t.Parallel()
	c := testlab.NewRestrictedCluster(t)
	c.StartApps(t, testlab.App{Name: "web"})
	saved := filepath.Join(t.TempDir(), "report.json")
	screen := startPluginScreen(t, c, "web", "--save", saved, "--", "env")
	testlab.Eventually(t, "the live screen", func() bool { return strings.Contains(screen.Render(), "env.drift") })
	screen.quit(t)
	left := screen.String()
	if err := screen.cmd.Wait(); err != nil || screen.IsAltScreen() || strings.Contains(left, `"schema"`) || strings.Count(left, "env.drift") != 1 {
		t.Errorf("%v; want the text report once, and no JSON, on the ordinary screen:\n%s", err, left)
	}
	verdict.Parse(t, pluginReadFile(t, saved)).Want(t, "env.service-links", "app", report.OK)
}

func TestPluginRelaysEvents(t *testing.T) {
	t.Parallel()
	c := testlab.NewRestrictedCluster(t)
	c.StartApps(t, testlab.App{Name: "web"})
	res := pluginRun(t, c, "web", "--", "env", "-o", "ndjson")
	res.WantExit(t, 0)
	if log := c.Log(t, "web", c.LastDebugContainer(t, "web")); res.Stdout != log || !strings.Contains(log, `"event"`) {
		t.Errorf("got:\n%s\nthe container wrote:\n%s", res.Stdout, log)
	}
}
