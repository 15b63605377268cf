package tui

import (
	"slices"
	"strings"

	"podtriage/checks"
	"podtriage/probes"
	"podtriage/tui/internal/cells"
)

// A tab is a panel and its place in the bar. Its digit never changes, whichever tabs a run fills.
type tab struct {
	digit, title, short string
	probe               probes.Probe // which also starts the IDs of its checks
	filled              func(*model) bool
	panel               panel
	filter              string
}

func newTabs() []*tab {
	return []*tab{
		{digit: "1", title: "Overview", panel: &overviewPanel{}, filled: func(*model) bool { return true }},
		{digit: "2", title: "Connects", probe: probes.ProbeConnect, panel: &connectsPanel{}, filled: hasConnects},
		{digit: "3", title: "Exec", probe: probes.ProbeExec, panel: &execPanel{}, filled: func(m *model) bool { return m.snapshot().Exec != nil }},
		{digit: "4", title: "Environment", short: "Env", probe: probes.ProbeEnv, panel: &environmentPanel{}, filled: func(m *model) bool { return m.snapshot().Env != nil }},
		{digit: "5", title: "Probes", probe: probes.ProbeWatch, panel: &watchPanel{}, filled: hasWatch},
		{digit: "6", title: "HTTP", probe: probes.ProbeHTTP, panel: &httpPanel{}, filled: hasHTTP},
		{digit: "7", title: "App", probe: probes.ProbeVitals, panel: &vitalsPanel{}, filled: func(m *model) bool { return m.snapshot().Vitals != nil }},
		{digit: "8", title: "DNS", probe: probes.ProbeDNS, panel: &dnsPanel{}, filled: hasDNS},
		{digit: "9", title: "Suspects", panel: &suspectsPanel{}, filled: hasSuspects},
		{digit: "0", title: "Node", probe: probes.ProbeNode, panel: &nodePanel{}, filled: hasNode},
	}
}

func (t *tab) owns(result *checks.Result) bool {
	return t.probe != "" && strings.HasPrefix(result.ID, string(t.probe)+".")
}

func (m *model) tabOf(result *checks.Result) *tab {
	for _, t := range m.tabs {
		if t.owns(result) {
			return t
		}
	}
	return nil
}

// alarm is the tab's worst result, if that calls for attention.
func (m *model) alarm(t *tab) *checks.Result {
	if result := m.worst(string(t.probe) + "."); t.probe != "" && result != nil && result.Status.AtLeast(checks.Unknown) {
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
	m.tab, m.overlay = tabs[(slices.Index(tabs, m.tab)+direction+len(tabs))%len(tabs)], nil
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
			m.tab, m.overlay, t.filter, connects.chosen = t, nil, "", label
		}
	}
}

// drawTabs gives up spacing, then long titles, then the titles farthest from the open tab.
// Every tab keeps its digit and its mark.
func (m *model) drawTabs(width int) line {
	tabs := m.barTabs()
	open := slices.Index(tabs, m.tab)
	for squeeze := 0; ; squeeze++ {
		var bar line
		for i, t := range tabs {
			title := " " + t.title
			if squeeze >= 2 && t.short != "" {
				title = " " + t.short
			}
			if distance := max(i-open, open-i); distance > 0 && distance > len(tabs)+1-squeeze {
				title = ""
			}
			bar = join(bar, m.drawTab(t, title, squeeze == 0))
		}
		if bar.Width() <= width || squeeze > len(tabs) {
			return bar
		}
	}
}

func (m *model) drawTab(t *tab, title string, spaced bool) line {
	var mark, pad line
	if result := m.alarm(t); result != nil {
		mark = join(space(1), markOf(result))
	}
	if spaced {
		pad = space(1)
	}
	if t == m.tab {
		return join(cells.Inverse.Of(" "+t.digit+title+mark.String()+" "), pad)
	}
	return join(space(1), faint(t.digit), plain(title), mark, pad, pad)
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
	switch i := slices.IndexFunc(progress, func(p probes.Progress) bool { return p.Probe == m.tab.probe }); {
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
