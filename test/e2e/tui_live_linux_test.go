package e2e

import (
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"podtriage/checks/report"
	"podtriage/test/testlab"
	"podtriage/test/testlab/terminal"
	"podtriage/test/testlab/verdict"
)

// tuiServer counts the connections that it accepts.
func tuiServer(t testing.TB, port string) (address string, accepted *atomic.Int64) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:"+port)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	accepted = new(atomic.Int64)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			accepted.Add(1)
			_ = conn.Close()
		}
	}()
	return listener.Addr().String(), accepted
}

func tuiWantAccepts(t *testing.T, accepted *atomic.Int64, more int64) {
	t.Helper()
	goal := accepted.Load() + more
	testlab.Eventually(t, "more connects", func() bool { return accepted.Load() >= goal })
}

func tuiWantDone(s terminal.Session) {
	s.WantThat("the run's end", regexp.MustCompile(`^.* done\n`).MatchString)
}

func TestTUISteersARealRun(t *testing.T) {
	testlab.Slow(t)
	testlab.Parallel(t)
	first, firstAccepted := tuiServer(t, "0")
	second, secondAccepted := tuiServer(t, "0")
	cmd := tuiCommand(t, "connect", first, "--close", "normal", "--rate", "200", "--save", "end.json")
	s := terminal.Open(t, cmd, 100, 30)
	tuiWantDone(s)
	s.Press("2", first+"   300")

	s.Press("anonsense\r", `bad target "nonsense"`, "Add target: nonsense")
	s.Press("\x15"+second+"\r", second+"   300")
	tuiWantDone(s)
	testlab.Eventually(t, "300 accepts at each server", func() bool { return firstAccepted.Load() == 300 && secondAccepted.Load() == 300 })
	s.Press("kx", "Removed "+first)

	s.Press("K", "connecting")
	tuiWantAccepts(t, secondAccepted, 100)
	s.Press("f", "FROZEN", "unfreeze")
	frozen := s.Screen()
	tuiWantAccepts(t, secondAccepted, 200)
	tuiWantScreen(s, frozen)
	s.Press("fK")
	tuiWantDone(s)
	if got := firstAccepted.Load(); got != 300 {
		t.Errorf("the removed target got %d connects, want 300", got)
	}

	s.Press("r", second+"   300")
	s.Press("sno/such.json\r", "cannot save to no/such.json")
	s.Press("\x15now.json\r", "podtriage show now.json")
	s.Press("snow.json\r", "Replace it?")
	s.Press("n")
	tuiWantDone(s)
	s.Press("q")
	s.WantExit(0)
	for _, name := range []string{"now.json", "end.json"} {
		data, err := os.ReadFile(filepath.Join(cmd.Dir, name))
		if err != nil {
			t.Fatal(err)
		}
		verdict.Parse(t, string(data)).WantFigure(t, "connect.syn-loss", second, "attempts", 300)
	}
}

func TestTUIKeepsToASafetyCapUntilItIsLifted(t *testing.T) {
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	address, accepted := tuiServer(t, "3306")
	s := terminal.Open(t, tuiCommand(t, "connect", address, "--close", "normal"), 100, 30)
	tuiWantDone(s)
	s.Press("2K", "capped at 20", "until you press K again")
	s.Press("L", "Lift the safety caps?")
	testlab.Eventually(t, "the capped sample", func() bool { return accepted.Load() >= 20 })
	time.Sleep(time.Second) // fifty more connects, if the cap did not hold
	if got := accepted.Load(); got != 20 {
		t.Fatalf("the server accepted %d connects under a cap of 20", got)
	}
	s.Press("y", "NO CAPS")
	tuiWantAccepts(t, accepted, 30)
}

func TestTUIQuittingEarlyIsAnIncompleteRun(t *testing.T) {
	testlab.Parallel(t)
	address, accepted := tuiServer(t, "0")
	s := terminal.Open(t, tuiCommand(t, "connect", address, "--close", "normal", "-c", "100000"), 80, 24)
	tuiWantAccepts(t, accepted, 1)
	s.Want("measuring", "Progress")
	s.Press("q", "cut short")
	s.WantExit(3)
}

func TestTUIWritesNothingWhenIdle(t *testing.T) {
	testlab.Parallel(t)
	s := terminal.Open(t, tuiCommand(t, "env"), 80, 24)
	tuiWantDone(s)
	testlab.Eventually(t, "two silent seconds", func() bool {
		before := s.Output()
		time.Sleep(2 * time.Second)
		return s.Output() == before
	})
	s.Want("q quit")
}

func TestTUIShowsTheDemo(t *testing.T) {
	testlab.Slow(t)
	testlab.Quiet(t)
	s := terminal.Open(t, tuiCommand(t, "demo"), 100, 30)
	s.Want("DEMO", strings.ToUpper(string(report.Critical)), "Proof")
	tuiWantDone(s)
	s.Press("2")
	s.WantThat("a connect on the 1 s line", regexp.MustCompile(`1 s ┤╌*●`).MatchString)
	s.Press("4", "1,250 Services")
	s.Press("q", "found every staged fault")
	s.WantExit(0)
}

func TestTUIOpensOnTheDiagnosisOfALiveFault(t *testing.T) {
	testlab.Slow(t)
	testlab.Parallel(t)
	s := terminal.Open(t, tuiCommand(t, "demo", "dependency"), 130, 30)
	s.Want("Service db", "Proof", "Effect", "kubectl podtriage service/db")
	s.Press("W", "db (127.0.0.1:", " of 4 waiting", " in progress", "demo-app ×")
	tuiWantDone(s)
	s.Press("q", "found every staged fault")
	s.WantExit(0)
}
