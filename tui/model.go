package tui

import (
	"strings"

	"podtriage/checks"
	"podtriage/checks/report"
	"podtriage/internal/lanes"
	"podtriage/internal/view"
	"podtriage/probes/record"
)

// collector is what the screen asks of a live run.
type collector interface {
	Snapshot() record.Snapshot
	AddTarget(text string) error
	RemoveTarget(label string) error
	KeepConnecting(keep bool)
	LiftCaps(lift bool)
	Rerun(sensor record.Sensor) error
}

// model is the state of the screen.
type model struct {
	options   Options
	collector collector // nil for a saved report
	report    report.Report
	diagnoses []report.Diagnosis
	outline   view.Outline
	watch     lanes.Watch // the timeline of the container at fault; its Vitals are nil if there is none
	catalog   catalog

	tabs    []*tab
	tab     *tab
	overlay panel   // a diagnosis, a finding or the help, in front of the tab
	prompt  *prompt // takes every key while it is open
	notice  notice  // shown until the next key

	frozen, keepConnecting, capsLifted bool

	// These are for the session to act on.
	quit, repaint bool
	copied        string
}

// A panel fills the space between the tabs and the hints.
type panel interface {
	draw(m *model, width, height int) []line
	// press reports whether the panel had a use for the key.
	press(m *model, key string) bool
	// hints lists the panel's own keys, the most useful first.
	hints(m *model) []hint
	// finding is the result that the cursor is on, or nil.
	finding() *report.Result
}

func newModel(rep report.Report, live collector, options Options) *model {
	m := &model{options: options, collector: live, catalog: checks.Catalog(), repaint: true}
	for _, t := range drawnTabs() {
		m.addTab(t)
	}
	m.tab = m.tabs[0]
	m.setReport(rep)
	return m
}

func (m *model) setReport(rep report.Report) {
	m.report = rep
	m.diagnoses = view.Diagnoses(&m.report)
	m.outline = view.Report(&m.report, view.Options{Measuring: m.live() && m.measuring()})
	m.watch = lanes.Watch{}
	if watches := lanes.Watches(&m.report); len(watches) > 0 {
		m.watch = watches[0]
	}
	m.addListTabs()
}

func (m *model) snapshot() *record.Snapshot { return &m.report.Measurements }

func (m *model) live() bool { return m.collector != nil }

func (m *model) refresh() {
	if !m.live() || m.frozen {
		return
	}
	snapshot := m.collector.Snapshot()
	if m.options.Others != nil {
		snapshot.OtherContainers = m.options.Others.Snapshot()
	}
	m.setReport(checks.Evaluate(snapshot))
}

func (m *model) front() panel {
	if m.overlay != nil {
		return m.overlay
	}
	return m.tab.panel
}

func (m *model) press(key string) {
	m.notice = notice{}
	switch {
	case m.quit:
	case key == "ctrl+c":
		m.quit = true
	case key == "ctrl+l":
		m.repaint = true
	case m.prompt != nil:
		m.prompt.press(m, key)
	default:
		m.offer(key)
	}
}

// offer gives a key to the panel first, then to the keys that move about, and last to the tools.
func (m *model) offer(key string) {
	used := m.front().press(m, key)
	if !used {
		used = m.navigate(key)
	}
	if !used {
		m.useTool(key)
	}
}

// paste ignores text outside a prompt, where its letters would act as commands.
func (m *model) paste(text string) {
	if m.prompt != nil {
		m.prompt.paste(text)
	}
}

func (m *model) navigate(key string) bool {
	switch key {
	case "q":
		m.quit = true
	case "tab", "right", "l":
		m.stepTab(1)
	case "shift+tab", "left", "h":
		m.stepTab(-1)
	case "enter", "ctrl+j":
		if result := m.front().finding(); result != nil && m.overlay == nil {
			m.overlay = &findingPanel{result: *result}
		} else {
			m.overlay = nil
		}
	case "esc", "backspace":
		m.goBack()
	case "?":
		if _, open := m.overlay.(*helpPanel); open {
			m.overlay = nil
		} else {
			m.overlay = &helpPanel{}
		}
	case "/":
		m.overlay = nil
		m.askFilter()
	default:
		return m.openTab(key)
	}
	return true
}

func isEnter(key string) bool { return key == "enter" || key == "ctrl+j" }

func (m *model) goBack() {
	switch {
	case m.overlay != nil:
		m.overlay = nil
	case m.tab.filter != "":
		m.tab.filter = ""
	default:
		m.tab = m.tabs[0]
	}
}

func (m *model) askFilter() {
	tab := m.tab
	m.prompt = &prompt{label: "Filter:", text: tab.filter, changed: func(text string) { tab.filter = text }}
}

// matches reports whether the tab's filter lets text through.
func (m *model) matches(text string) bool {
	return m.tab.filter == "" || strings.Contains(strings.ToLower(text), strings.ToLower(m.tab.filter))
}
