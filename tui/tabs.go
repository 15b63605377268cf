package tui

import (
	"cmp"
	"slices"
	"strings"

	"podtriage/checks/report"
	"podtriage/probes/record"
	"podtriage/tui/internal/cells"
)

// A tab is a panel and its place in the bar. Its digit never changes, whichever tabs a run fills.
type tab struct {
	digit, title, short string
	probe               record.Probe // which also starts the IDs of its checks
	filled              func(*model) bool
	panel               panel
	filter              string
}

func newTabs() []*tab {
	return []*tab{
		{digit: "1", title: "Overview", panel: &overviewPanel{}, filled: func(*model) bool { return true }},
		{digit: "2", title: "Connects", probe: record.ProbeConnect, panel: &connectsPanel{}, filled: hasConnects},
		{digit: "3", title: "Exec", probe: record.ProbeExec, panel: &execPanel{}, filled: func(m *model) bool { return m.snapshot().Exec != nil }},
		{digit: "4", title: "Environment", short: "Env", probe: record.ProbeEnv, panel: &environmentPanel{}, filled: func(m *model) bool { return m.snapshot().Env != nil }},
		{digit: "5", title: "Probes", probe: record.ProbeWatch, panel: &watchPanel{}, filled: hasWatch},
		{digit: "6", title: "HTTP", probe: record.ProbeHTTP, panel: &httpPanel{}, filled: hasHTTP},
		{digit: "7", title: "App", probe: record.ProbeVitals, panel: &vitalsPanel{}, filled: func(m *model) bool { return m.snapshot().Vitals != nil }},
		{digit: "8", title: "DNS", probe: record.ProbeDNS, panel: &dnsPanel{}, filled: hasDNS},
		{digit: "9", title: "Suspects", panel: &suspectsPanel{}, filled: hasSuspects},
		{digit: "0", title: "Node", probe: record.ProbeNode, panel: &nodePanel{}, filled: hasNode},
	}
}

func (t *tab) owns(result *report.Result) bool {
	return t.probe != "" && strings.HasPrefix(result.ID, string(t.probe)+".")
}

func (m *model) tabOf(result *report.Result) *tab {
	for _, t := range m.tabs {
		if t.owns(result) {
			return t
		}
	}
	return nil
}

// alarm is the tab's worst result, if that calls for attention.
func (m *model) alarm(t *tab) *report.Result {
	if result := m.worst(string(t.probe) + "."); t.probe != "" && result != nil && result.Status.AtLeast(report.Unknown) {
		return result
	}
	return nil
}

// barTabs leaves out the tabs with nothing to show, which their digits still open.
func (m *model) barTabs() []*tab {
	return slices.DeleteFunc(slices.Clone(m.tabs), func(t *tab) bool {
		return t != m.tab && !t.filled(m) && m.alarm(t) == nil
	})
}

func (m *model) stepTab(direction int) {
	tabs := m.barTabs()
	m.tab = tabs[(slices.Index(tabs, m.tab)+direction+len(tabs))%len(tabs)]
	m.overlay = nil
}

func (m *model) openTab(digit string) bool {
	i := slices.IndexFunc(m.tabs, func(t *tab) bool { return t.digit == digit })
	if i >= 0 {
		m.tab, m.overlay = m.tabs[i], nil
	}
	return i >= 0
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

// drawTabRange stands an arrow for the tabs at each side that it leaves out, with their worst mark.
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
			bar = join(bar, cells.Inverse.Of(" "+t.digit+" "+title+mark.String()+" "), pad)
		} else {
			bar = join(bar, faint(" "+t.digit), plain(" "+title), mark, space(1), pad)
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

// resultCards lists the open tab's results, for when there is nothing to draw a picture of.
func resultCards(m *model, width int) []card {
	var cards []card
	for i := range m.report.Results {
		if result := &m.report.Results[i]; m.tab.owns(result) {
			lines := paragraphs(headline(result, width), proofLines(result, width))
			cards = append(cards, card{key: keyOf(result), result: result, lines: lines}, gap())
		}
	}
	return cards
}

// absent says why a panel has no picture, and what would give it one.
func absent(m *model, advice string, width int) []card {
	if cards := resultCards(m, width); len(cards) > 0 {
		return append(cards, note(wrap(cells.Plain, advice, width)...))
	}
	progress := m.snapshot().Progress
	text := "There was nothing for this probe to examine. " + advice
	switch i := slices.IndexFunc(progress, func(p record.Progress) bool { return p.Probe == m.tab.probe }); {
	case !m.live():
		text = "This report has nothing for this panel."
	case i < 0:
		text = "This probe is not part of the run. Press r to run it. " + advice
	case underWay(progress[i]):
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
