package tui

import (
	"slices"
	"strings"

	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/internal/view"
	"podtriage/probes/record"
	"podtriage/tui/internal/cells"
)

// Below this size no panel is of use.
const leastWidth, leastHeight = 40, 10

// draw gives the whole screen.
func (m *model) draw(width, height int) []line {
	if width < leastWidth || height < leastHeight {
		return wrap(cells.Plain, "This terminal is too small. Enlarge it, or press q for the report.", width)
	}
	top := []line{m.drawTitle(width), m.drawTabs(width), m.drawProgress(width)}
	room := height - len(top) - 1
	lines := slices.Concat(top, fit(m.front().draw(m, width, room), room), []line{m.drawFooter(width)})
	// A notice lies over the panel, so that nothing moves.
	over := m.drawNotice(width)
	over = over[:min(len(over), room)]
	copy(lines[height-1-len(over):], over)
	return lines
}

func (m *model) drawTitle(width int) line {
	left := cells.BoldCyan.Of(" podtriage ")
	for _, flag := range []struct {
		on   bool
		word string
	}{{len(m.snapshot().Request.Staged) > 0, "DEMO"}, {!m.live(), "SAVED"}, {m.frozen, "FROZEN"}, {m.capsLifted, "NO CAPS"}} {
		if flag.on {
			left = join(left, cells.CyanBadge.Of(" "+flag.word+" "), space(1))
		}
	}
	state := faint(m.runState() + " ")
	name := bold(podName(m.report) + " ")
	right := join(m.drawTally(true), state)
	if left.Width()+name.Width()+right.Width() >= width {
		right = join(m.drawTally(false), state)
	}
	return spread(join(left, name.Clip(width-left.Width()-right.Width()-1)), right, width)
}

func podName(rep report.Report) string {
	if rep.Pod == "" {
		return rep.Node
	}
	return strings.TrimPrefix(rep.Namespace+"/"+rep.Pod, "/")
}

// drawTally counts the results that call for attention or, with none, those that are fine.
func (m *model) drawTally(inWords bool) line {
	var tally line
	counts := view.CountStatuses(&m.report)
	for _, status := range []report.Status{report.Critical, report.Warning, report.Unknown, report.OK} {
		count := counts[status]
		if count == 0 || (status == report.OK && tally != nil) {
			continue
		}
		text := human.Count(count)
		if inWords {
			text = view.StatusCount(status, count)
		}
		tally = join(tally, markOf(&report.Result{Status: status}), plain(" "+text+"  "))
	}
	return tally
}

func (m *model) runState() string {
	s := m.snapshot()
	switch {
	case m.live() && m.measuring() && m.keepConnecting:
		return "connecting " + clock(s.ElapsedS)
	case m.live() && m.measuring():
		return "measuring " + clock(s.ElapsedS)
	case !m.report.Complete:
		return "cut short"
	}
	return "done"
}

func (m *model) measuring() bool { return slices.ContainsFunc(m.snapshot().Progress, inProgress) }

func inProgress(p record.Progress) bool {
	return p.State == record.Running || p.State == record.Waiting
}

// drawProgress is the rule under the tabs, which fills as the run goes on.
func (m *model) drawProgress(width int) line {
	done := 0
	if s := m.snapshot(); m.live() && !s.Complete() {
		sum := 0.0
		for _, progress := range s.Progress {
			sum += progress.Fraction
		}
		done = scaled(sum, float64(len(s.Progress)), width)
	}
	return join(cells.Cyan.Repeat("━", done), cells.Faint.Repeat("─", width-done))
}

func (m *model) drawNotice(width int) []line {
	var lines []line
	switch {
	case m.notice.refusal:
		lines = hang(cells.BoldRed.Of(" ✗"), 3, wrap(cells.Plain, m.notice.text, width-4))
	case m.notice.text != "":
		lines = hang(cells.Green.Of(" ✓"), 3, wrap(cells.Plain, m.notice.text, width-4))
	case m.prompt != nil && m.prompt.about != "":
		lines = hang(nil, 1, wrap(cells.Plain, m.prompt.about, width-2))
	default:
		return nil
	}
	return append([]line{cells.Faint.Repeat("─", width)}, lines...)
}

// A hint is a key and what it does.
type hint struct{ key, action string }

func drawHints(hints []hint) line {
	var text line
	for _, h := range hints {
		text = join(text, cells.BoldCyan.Of(" "+h.key), faint(" "+h.action+" "))
	}
	return text
}

// drawFooter shows as many hints as fit. Those for help and quitting always do.
func (m *model) drawFooter(width int) line {
	if m.prompt != nil {
		return m.prompt.draw(width)
	}
	var hints []hint
	if m.frozen {
		hints = append(hints, hint{"f", "unfreeze"})
	}
	if m.overlay == nil && m.tab.filter != "" {
		hints = append(hints, hint{"Esc", "clear /" + plain(m.tab.filter).Clip(12).String()})
	}
	for _, h := range slices.Concat(m.front().hints(m), m.commonHints()) {
		if !slices.ContainsFunc(hints, func(other hint) bool { return other.key == h.key }) {
			hints = append(hints, h)
		}
	}
	always := drawHints([]hint{{"?", "help"}, {"q", "quit"}})
	for drawHints(hints).Width()+always.Width() >= width && len(hints) > 0 {
		hints = hints[:len(hints)-1]
	}
	return spread(drawHints(hints), always, width)
}

func (m *model) commonHints() []hint {
	hints := []hint{{"Tab", "next"}}
	if m.live() {
		hints = append(hints, hint{"a", "add target"}, hint{"r", "rerun"}, hint{"f", "freeze"})
	}
	if m.options.Save != nil {
		hints = append(hints, hint{"s", "save"})
	}
	return append(hints, hint{"/", "filter"})
}

func findingHints(m *model, result *report.Result) []hint {
	var hints []hint
	if result != nil {
		result = m.withFixOfCause(result)
	}
	if result != nil && m.overlay == nil {
		hints = append(hints, hint{"Enter", "open"})
	}
	if result != nil && fixOf(result) != "" {
		hints = append(hints, hint{"c", "copy fix"})
	}
	if result != nil && m.overlay != nil && commandOf(result) != "" {
		hints = append(hints, hint{"C", "copy command"})
	}
	return hints
}
