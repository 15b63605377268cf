//go:build linux

package cluster

import (
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"

	"podtriage/checks/report"
	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

func TestPluginShowsTheLiveScreenAndSavesLocally(t *testing.T) {
	t.Parallel()
	c := testlab.NewRestrictedCluster(t)
	c.StartApps(t, testlab.App{Name: "web"})
	saved := filepath.Join(t.TempDir(), "report.json")
	cmd := c.Cmd(t, testlab.Plugin(t), "web", "--save", saved, "--", "env")
	cmd.Env = append(cmd.Env, "TERM=xterm")
	const columns, rows = 100, 60
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: columns, Rows: rows})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), terminal.Close() })
	screen, drawn := vt.NewSafeEmulator(columns, rows), make(chan struct{})
	go func() { _, _ = io.Copy(terminal, screen) }() // its answers to queries
	go func() {
		defer close(drawn)
		_, _ = io.Copy(screen, terminal)
	}()

	testlab.Eventually(t, "the live screen", func() bool { return strings.Contains(screen.Render(), "env.drift") })
	if _, err := terminal.WriteString("q"); err != nil {
		t.Fatal(err)
	}
	<-drawn
	left := screen.String()
	if err := cmd.Wait(); err != nil || screen.IsAltScreen() || strings.Contains(left, `"schema"`) || strings.Count(left, "env.drift") != 1 {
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
