package tui

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"podtriage/checks/report"
	"podtriage/probes/record"
)

func reportJSON(t testing.TB) []byte { return testdata(t, "report.json") }

func testdata(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func savedReport(t testing.TB) (rep report.Report) {
	t.Helper()
	if err := json.Unmarshal(reportJSON(t), &rep); err != nil {
		t.Fatal(err)
	}
	return rep
}

// fakeRun notes what the screen asks of it.
type fakeRun struct {
	snapshot record.Snapshot
	asked    []string
}

func (f *fakeRun) note(words ...any) {
	f.asked = append(f.asked, strings.TrimSpace(fmt.Sprintln(words...)))
}
func (f *fakeRun) Snapshot() record.Snapshot       { return f.snapshot }
func (f *fakeRun) KeepConnecting(keep bool)        { f.note("keep", keep) }
func (f *fakeRun) LiftCaps(lift bool)              { f.note("lift", lift) }
func (f *fakeRun) RemoveTarget(s string) error     { f.note("remove", s); return nil }
func (f *fakeRun) Rerun(probe record.Sensor) error { f.note("rerun", probe); return nil }

func (f *fakeRun) AddTarget(text string) error {
	f.note("add", text)
	f.snapshot.Request.Targets = append(f.snapshot.Request.Targets, text)
	return nil
}

func liveModel(t testing.TB) (*model, *fakeRun) {
	t.Helper()
	rep := savedReport(t)
	run := &fakeRun{snapshot: rep.Measurements}
	return newModel(rep, run, Options{}), run
}

// after gives the 80x24 screen after keys that are set apart by spaces.
func after(m *model, keys string) string {
	for key := range strings.FieldsSeq(keys) {
		m.draw(80, 24)
		m.press(key)
	}
	var text strings.Builder
	for _, l := range m.draw(80, 24) {
		text.WriteString(l.String() + "\n")
	}
	return text.String()
}

func wantText(t *testing.T, screen string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(screen, text) {
			t.Errorf("no %q in:\n%s", text, screen)
		}
	}
}

func TestKeysSteerTheRun(t *testing.T) {
	for keys, want := range map[string][]string{
		"K K":                       {"keep true", "keep false"},
		"L n":                       nil,
		"L enter":                   nil,
		"L y L":                     {"lift true", "lift false"},
		"a q : 1 2 backspace enter": {"add q:1"},
		"a q esc":                   nil,
		"2 x":                       {"remove db.shop:5432"},
		"3 r":                       {"rerun exec"},
		"j r":                       {"rerun exec"},
		"7":                         nil,
		"7 t":                       {"add 10.96.4.20:6379"},
		"7 G k t":                   {"add 10.0.3.9:5432"},
	} {
		m, run := liveModel(t)
		if after(m, keys); !slices.Equal(run.asked, want) || m.quit {
			t.Errorf("%q asked for %q (quit: %v), want %q", keys, run.asked, m.quit, want)
		}
	}
}

func TestASavedReportCannotBeSteered(t *testing.T) {
	for _, keys := range []string{"a", "K", "L", "r", "R", "2 x", "7 t"} {
		wantText(t, after(newModel(savedReport(t), nil, Options{}), keys), "nothing is running")
	}
}

func TestTheCursorStaysWithItsFindingAsWorseOnesArrive(t *testing.T) {
	m, _ := liveModel(t)
	after(m, "j j")
	want := keyOf(m.front().finding())
	m.report.Results = slices.Insert(m.report.Results, 0, report.Result{ID: "new", Status: report.Critical})
	if after(m, ""); keyOf(m.front().finding()) != want {
		t.Errorf("the cursor went from %q to %q", want, keyOf(m.front().finding()))
	}
}

func TestEveryLineOfATallCardCanBeReached(t *testing.T) {
	m, _ := liveModel(t)
	endpoint := &m.snapshot().HTTP.Endpoints[0]
	for i := range 60 {
		endpoint.Body = append(endpoint.Body, fmt.Sprintf("line %d.", i))
	}
	seen := after(m, "6")
	for range 80 {
		seen += after(m, "j")
	}
	for i := range 60 {
		if !strings.Contains(seen, fmt.Sprintf("line %d.", i)) {
			t.Fatalf("line %d never showed", i)
		}
	}
}

func withServices(m *model, count int) {
	env := &m.snapshot().Env.Sources[1]
	for i := range count {
		env.AllServices = append(env.AllServices, record.LinkedService{
			Name: fmt.Sprintf("svc-%04d", i), Address: fmt.Sprintf("10.96.%d.%d", (count-i)/250, (count-i)%250), Bytes: 300 + i*7%count,
		})
	}
	env.Services = count
}

func TestServicesAreSortedAndFiltered(t *testing.T) {
	m, _ := liveModel(t)
	withServices(m, 5000)
	wantText(t, after(m, "4"), "5,000 Services", "▌ svc-2857")
	wantText(t, after(m, "o"), "▌ svc-0000")
	wantText(t, after(m, "G"), "▌ svc-4999")
	wantText(t, after(m, "o j"), "▌ svc-4998", "10.96.0.2 ")
	wantText(t, after(m, "/ C - 1 2 3 enter"), "10 shown", "▌ svc-1239")
	wantText(t, after(m, "esc"), "▌ svc-4999")
}

func TestEachRetransmitTimeHasARowOfItsOwn(t *testing.T) {
	for _, schedule := range [][]float64{{1000, 3000, 7000}, {1000, 2000, 3000, 4000}} {
		for _, height := range []int{6, 9, 60} {
			for _, wait := range schedule[:len(schedule)-1] {
				sample := record.ConnectSample{AtMS: 500, DurationMS: wait * 1.044, Outcome: record.ConnectSYNLost}
				target := record.ConnectTarget{MaxMS: sample.DurationMS, Recent: []record.ConnectSample{{DurationMS: 0.02, Outcome: record.ConnectClean}, sample}}
				plot := drawPlot(&record.Connect{ScheduleMS: schedule}, &target, 56, height)
				onGuide := regexp.MustCompile(fmt.Sprintf(` %.0f s ┤╌+●`, wait/1000))
				if !slices.ContainsFunc(plot, func(l line) bool { return onGuide.MatchString(l.String()) }) {
					t.Errorf("schedule %v, %d rows: a wait of %v ms is not on its guide: %q", schedule, height, wait, plot)
				}
			}
		}
	}
}

func TestSavingInADebugContainerOffersTheLog(t *testing.T) {
	m, _ := liveModel(t)
	m.options.Save = func(name string, _ report.Report) error {
		if name != toLog {
			return errors.New("read-only file system")
		}
		return nil
	}
	wantText(t, after(m, "s x enter"), "read-only file system; the name - saves")
	wantText(t, after(m, "ctrl+u - enter"), "kubectl logs checkout-7d9f8 -n shop -c")
}

func TestPastedTextRunsNoCommand(t *testing.T) {
	m, run := liveModel(t)
	s := newSession(m, io.Discard, func() (int, int) { return 80, 24 })
	s.press(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune("LyKq"), Paste: true})
	s.press(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune("a"), Alt: true})
	s.press(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune("db:1\n"), Paste: true})
	if s.press(tea.KeyMsg{Type: tea.KeyEnter}); !slices.Equal(run.asked, []string{"add db:1"}) || m.quit {
		t.Errorf("asked for %q (quit: %v)", run.asked, m.quit)
	}
}

func TestThirtyMinutesWithNoKeyEndTheScreen(t *testing.T) {
	m, _ := liveModel(t)
	synctest.Test(t, func(t *testing.T) {
		s := newSession(m, io.Discard, func() (int, int) { return 80, 24 })
		events := make(chan tea.Msg)
		defer s.startTimers(func(msg tea.Msg) { events <- msg })()
		start := time.Now()
		time.AfterFunc(29*time.Minute, func() { events <- tea.KeyMsg{Type: tea.KeyDown} })
		time.AfterFunc(40*time.Minute, func() { events <- measured{} })
		for quit := tea.Cmd(nil); quit == nil; {
			_, quit = s.Update(<-events)
		}
		if got := time.Since(start); got != 59*time.Minute || !s.abandoned {
			t.Errorf("ended after %v, want 30 minutes after the key", got)
		}
	})
}

// A saved report is foreign input: no number in it, and no size or key, may break a frame.
func TestAnyReportAndKeysGiveAFrameOfTheRightHeight(t *testing.T) {
	keys := strings.Fields("j j k G g pgdown pgup tab enter esc v o e / x ? c C s")
	odd := []string{"0", "-1", "1", "-99999999999", "4611686018427387904"}
	number := regexp.MustCompile(`":-?[\d.]+`)
	reports := [][]byte{reportJSON(t), testdata(t, "stalled.json")}
	random := rand.New(rand.NewPCG(3, 4))
	for round := range 24 {
		var rep report.Report
		data := reports[round%len(reports)]
		err := json.Unmarshal(number.ReplaceAllFunc(data, func(old []byte) []byte {
			if random.IntN(24) >= round {
				return old
			}
			return []byte(`":` + odd[random.IntN(len(odd))])
		}), &rep)
		if err != nil {
			t.Fatal(err)
		}
		m := newModel(rep, nil, Options{})
		for _, tab := range m.tabs {
			m.prompt, m.overlay, m.tab = nil, nil, tab
			for range 12 {
				width, height := leastWidth+random.IntN(20<<random.IntN(5)), leastHeight+random.IntN(8<<random.IntN(4))
				if got := len(m.draw(width, height)); got != height {
					t.Fatalf("%s at %dx%d has %d rows", m.tab.title, width, height, got)
				}
				m.press(keys[random.IntN(len(keys))])
			}
		}
	}
}

func TestEveryPanelSaysWhyItIsEmpty(t *testing.T) {
	for _, digit := range strings.Fields("W 2 3 4 5 6 7 8 0") {
		wantText(t, after(newModel(report.Report{}, nil, Options{}), digit), "This report has nothing")
		wantText(t, after(newModel(report.Report{}, &fakeRun{}, Options{}), digit), "Press r to run it")
	}
}

func TestWhatALateAttacherMayDoGivesAWholeFrame(t *testing.T) {
	m, _ := liveModel(t)
	var out strings.Builder
	s := newSession(m, &out, func() (int, int) { return 80, 24 })
	defer s.startTimers(func(tea.Msg) {})()
	s.Init()
	for i, step := range []struct {
		event tea.Msg
		whole bool
	}{
		{tea.KeyMsg{Type: tea.KeyUp}, true}, {tea.KeyMsg{Type: tea.KeyUp}, false},
		{tea.KeyMsg{Type: tea.KeyCtrlL}, true}, {resized{}, true}, {settled{}, true},
	} {
		out.Reset()
		if s.Update(step.event); strings.HasPrefix(out.String(), enterScreen) != step.whole || (out.Len() > 0) != step.whole {
			t.Errorf("step %d wrote %d bytes, want a whole frame: %v", i, out.Len(), step.whole)
		}
	}
}
