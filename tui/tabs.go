package tui

import (
	"cmp"
	"slices"
	"strings"

	"podtriage/checks/report"
	"podtriage/internal/display"
	"podtriage/probes/record"
	"podtriage/tui/internal/cells"
)

// A tab is a panel and its place in the bar.
type tab struct {
	key, title, short string
	filled            func(*model) bool
	panel             panel
	filter            string
}

// Ten tabs get a digit, which never changes, whichever tabs a run fills. The others get a
// capital letter that is no command.
const (
	tabDigits  = "1234567890"
	tabLetters = "ABDEFHIJMNOPSVXZ"
)

// drawnTabs lists the panels that have pictures.
func drawnTabs() []*tab {
	return []*tab{
		{title: display.Overview, panel: &overviewPanel{}, filled: func(*model) bool { return true }},
		{title: display.Waits, key: "W", panel: &waitsPanel{}, filled: hasWaits},
		{title: "Timeline", key: "T", panel: &timelinePanel{}, filled: hasTimeline},
		{title: display.Connects, panel: &connectsPanel{}, filled: hasConnects},
		{title: display.Exec, panel: &execPanel{}, filled: func(m *model) bool { return m.snapshot().Exec != nil }},
		{title: display.Environment, short: "Env", panel: &environmentPanel{}, filled: hasEnvironment},
		{title: display.ExecProbes, panel: &execProbesPanel{}, filled: hasExecProbes},
		{title: display.HTTP, panel: &httpPanel{}, filled: hasHTTP},
		{title: display.App, panel: &vitalsPanel{}, filled: func(m *model) bool { return m.snapshot().Vitals != nil }},
		{title: display.DNS, panel: &dnsPanel{}, filled: hasDNS},
		{title: "Suspects", panel: &suspectsPanel{}, filled: hasSuspects},
		{title: display.Node, panel: &nodePanel{}, filled: hasNode},
	}
}

func hasEnvironment(m *model) bool { return m.snapshot().Env != nil }

// addTab gives a tab with no key the first free one, trying the letters of its title before the others.
// When no key is left, Tab still reaches it.
func (m *model) addTab(t *tab) {
	for _, char := range tabDigits + strings.ToUpper(t.title) + tabLetters {
		if t.key == "" && strings.ContainsRune(tabDigits+tabLetters, char) && m.tabWithKey(string(char)) == nil {
			t.key = string(char)
		}
	}
	m.tabs = append(m.tabs, t)
}

// addListTabs makes a tab for the results whose panel has none yet.
func (m *model) addListTabs() {
	for i := range m.report.Results {
		title := m.catalog.panelOf(&m.report.Results[i])
		if !slices.ContainsFunc(m.tabs, func(t *tab) bool { return t.title == title }) {
			m.addTab(&tab{title: title, panel: &listPanel{}, filled: func(m *model) bool { return m.worstOn(title) != nil }})
		}
	}
}

func (m *model) tabWithKey(key string) *tab {
	for _, t := range m.tabs {
		if t.key == key {
			return t
		}
	}
	return nil
}

// alarm is the tab's worst result, if that calls for attention. The overview has every result, and so no mark.
func (m *model) alarm(t *tab) *report.Result {
	result := m.worstOn(t.title)
	if t.title == display.Overview || !statusOf(result).AtLeast(report.Unknown) {
		return nil
	}
	return result
}

// barTabs leaves out the tabs with nothing to show, which their keys still open.
func (m *model) barTabs() []*tab {
	return slices.DeleteFunc(slices.Clone(m.tabs), func(t *tab) bool {
		return t != m.tab && !t.filled(m) && m.alarm(t) == nil
	})
}

func (m *model) stepTab(direction int) {
	tabs := m.barTabs()
	next := slices.Index(tabs, m.tab) + direction
	m.tab = tabs[(next+len(tabs))%len(tabs)]
	m.overlay = nil
}

func (m *model) openTab(key string) bool {
	t := m.tabWithKey(key)
	if t != nil {
		m.tab, m.overlay = t, nil
	}
	return t != nil
}

func (m *model) showTarget(label string) {
	for _, t := range m.tabs {
		if connects, ok := t.panel.(*connectsPanel); ok {
			m.tab = t
			m.overlay = nil
			t.filter = ""
			connects.chosen = label
		}
	}
}

// drawTabs gives up spacing and long titles, and then the tabs farthest from the open one.
func (m *model) drawTabs(width int) line {
	tabs := m.barTabs()
	if bar := m.drawTabRange(tabs, 0, len(tabs), true); bar.Width() <= width {
		return bar
	}
	open := slices.Index(tabs, m.tab)
	for from, to := 0, len(tabs); ; {
		if bar := m.drawTabRange(tabs, from, to, false); bar.Width() <= width || to-from == 1 {
			return bar
		}
		if open-from > to-1-open {
			from++
		} else {
			to--
		}
	}
}

// drawTabRange draws an arrow at each side where it leaves tabs out, with their worst mark.
func (m *model) drawTabRange(tabs []*tab, from, to int, roomy bool) line {
	var bar, pad line
	if roomy {
		pad = space(1)
	}
	if from > 0 {
		bar = join(faint(" ‹"), m.markOfTabs(tabs[:from]...), space(1))
	}
	for _, t := range tabs[from:to] {
		title, mark := cmp.Or(t.short, t.title), m.markOfTabs(t)
		if roomy {
			title = t.title
		}
		if mark != nil {
			mark = join(pad, mark)
		}
		if t == m.tab {
			bar = join(bar, cells.Inverse.Of(" "+t.key+" "+title+mark.String()+" "), pad)
		} else {
			bar = join(bar, faint(" "+t.key), plain(" "+title), mark, space(1), pad)
		}
	}
	if to < len(tabs) {
		bar = join(bar, space(1), m.markOfTabs(tabs[to:]...), faint("›"))
	}
	return bar
}

func (m *model) markOfTabs(tabs ...*tab) line {
	var worst *report.Result
	for _, t := range tabs {
		if result := m.alarm(t); statusOf(result).Compare(statusOf(worst)) < 0 {
			worst = result
		}
	}
	if worst == nil {
		return nil
	}
	return markOf(worst)
}

// emptyPanel says why a panel has no picture, and what would give it one.
func emptyPanel(m *model, advice string, width int) []card {
	if cards := resultCards(m, width, anyResult); len(cards) > 0 {
		return append(cards, note(wrap(cells.Plain, advice, width)...))
	}
	progress := m.snapshot().Progress
	text := "There was nothing here to examine. " + advice
	sensor := m.catalog.sensorOf(m.tab.title)
	i := slices.IndexFunc(progress, func(p record.Progress) bool { return p.Sensor == sensor })
	switch {
	case !m.live():
		text = "This report has nothing for this panel."
	case i < 0:
		text = "This sensor is not part of the run. Press r to run it. " + advice
	case inProgress(progress[i]):
		text = "Measuring…"
	}
	return []card{note(wrap(cells.Plain, text, width)...)}
}

// addAdvice is for the panels that a target would fill.
func addAdvice(m *model, what string) string {
	if !m.live() {
		return ""
	}
	return "Press a to add " + what + "."
}
