package cluster

import (
	"regexp"
	"testing"

	"github.com/charmbracelet/x/vt"

	"podtriage/checks/report"
	"podtriage/test/testlab"
	"podtriage/test/testlab/terminal"
	"podtriage/test/testlab/verdict"
)

func TestTUIThroughKubectlDebug(t *testing.T) {
	const target = testlab.OutsideIP + ":8000"
	c := testlab.NewRestrictedCluster(t)
	c.StartApps(t, testlab.App{Name: "web"})
	c.Outside.Accept(t, ":8000")
	c.Node.Filter(t, "forward", "ip saddr "+c.PodIP(t, "web")+` tcp dport 8000 tcp flags == syn numgen inc mod 20 == 10 counter drop comment "syn"`)

	s := terminal.Open(t, c.Cmd(t, "kubectl", "debug", "web", "-it", "--container=screen", "--target=app", "--profile=restricted",
		"--image="+c.Image(t), "--image-pull-policy=Never", "--", "podtriage", "--verbose"), 100, 30)
	// No key is pressed first: the screen must reach a terminal that attached after the start.
	s.Want("1 Overview", "sleep, process 1", "q quit")
	s.Inspect(func(e *vt.Emulator) {
		if !e.IsAltScreen() {
			t.Error("the screen is drawn over the user's shell")
		}
	})

	s.Press("a"+target+"\r", "Histogram", "CRITICAL", "SYN lost")
	s.WantThat("a connect on the 1 s line", regexp.MustCompile(`1 s ┤╌*●`).MatchString)
	if err := s.Resize(70, 20); err != nil {
		t.Fatal(err)
	}
	s.WantThat("a finished run, 70 wide", regexp.MustCompile(`^.{65}done\n(.*\n){18}.*q quit$`).MatchString)

	// The connection drops, and the user comes back with a terminal of the same size.
	s.Close()
	s = terminal.Open(t, c.Cmd(t, "kubectl", "attach", "web", "-it", "--container=screen"), 70, 20)
	s.Want("Each connect", "q quit")
	s.Press("s\r", "Saved to the log")
	s.Press("q", "podtriage explain connect.syn-loss")

	res := c.AwaitExit(t, "web", "screen")
	res.WantExit(t, 1)
	shown := testlab.Run(t, testlab.Command{Args: []string{"show", "-", "-o", "json"}, Stdin: res.Stdout})
	rep := verdict.Parse(t, shown.Stdout)
	rep.Want(t, "connect.syn-loss", target, report.Critical)
	rep.WantFigure(t, "connect.syn-loss", target, "syns_lost", c.Node.Counter(t, "syn"))
}
