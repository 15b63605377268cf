package tui

import (
	"fmt"
	"slices"
	"strings"

	"podtriage/checks/report"
	"podtriage/internal/display"
	"podtriage/internal/human"
	"podtriage/probes/record"
	"podtriage/tui/internal/cells"
)

// connectsPanel has a row for each target, and pictures of the chosen one.
type connectsPanel struct {
	chosen string // empty until the user moves: the cursor then stays with the worst target
	view   connectsView
	list   cardList // scrolls the slow connects in their own view

	// These are as last drawn.
	targets []*record.ConnectTarget
	at, top int
	result  *report.Result
}

type connectsView int

const (
	viewAll connectsView = iota
	viewHistogram
	viewSlow
	connectsViews
)

func hasConnects(m *model) bool {
	measured := m.snapshot().Connect
	return measured != nil && len(measured.Targets) > 0
}

func (p *connectsPanel) finding() *report.Result { return p.result }

func (p *connectsPanel) hints(m *model) []hint {
	view := hint{"v", [...]string{"histogram", "slow list", "plot"}[p.view]}
	if !m.live() {
		return append(findingHints(m, p.result), view)
	}
	keep := hint{"K", "keep going"}
	if m.keepConnecting {
		keep.action = "stop"
	}
	hints := []hint{keep, {"a", "add"}, {"x", "remove"}, view}
	if len(p.targets) > 0 && p.targets[p.at].Cap != "" {
		hints = slices.Insert(hints, 1, hint{"L", "lift cap"})
	}
	return append(hints, findingHints(m, p.result)...)
}

func (p *connectsPanel) press(m *model, key string) bool {
	rows, moved := motion(key, 0)
	switch {
	case len(p.targets) == 0:
		return false
	case moved && p.view == viewSlow:
		p.list.press(m, key)
	case moved:
		p.chosen = p.targets[max(min(p.at+rows, len(p.targets)-1), 0)].Target
	case key == "v":
		p.view, p.list = (p.view+1)%connectsViews, cardList{}
	case key == "x" || key == "delete":
		if m.steerable() {
			m.removeTarget(p.targets[p.at].Target)
		}
	default:
		return false
	}
	return true
}

func (p *connectsPanel) draw(m *model, width, height int) []line {
	inner := width - listMargins
	p.pick(m)
	if !hasConnects(m) {
		return new(cardList).show(emptyPanel(m, addAdvice(m, "a target"), inner), width, height)
	}
	if len(p.targets) == 0 {
		return []line{faint("  Nothing matches the filter.")}
	}
	target := p.targets[p.at]
	lines := p.drawTargets(m, inner, max(height/5, 2))
	lines = append(lines, p.drawOther(m, inner)...)
	summary := shorten(verdict(p.result, inner), 1+min(height/roomyHeight, 1), inner)
	if len(summary) == 0 {
		summary = []line{faint(target.Error)}
	}
	if height >= tallHeight {
		// A summary that gains a line must not make the plot jump.
		summary = fit(append([]line{nil}, summary...), 3)
	}
	lines = append(lines, hang(nil, 2, summary)...)
	room := height - len(lines)
	switch p.view {
	case viewHistogram:
		return append(lines, hang(nil, 2, p.drawHistogram(m, target, inner, room))...)
	case viewSlow:
		return append(lines, p.list.show([]card{note(drawSlow(target, inner, len(target.Slow)+2)...)}, width, room)...)
	}
	return append(lines, hang(nil, 2, p.drawAll(m, target, inner, room))...)
}

// pick filters the targets and finds the cursor.
func (p *connectsPanel) pick(m *model) {
	p.targets = p.targets[:0]
	p.at = 0
	p.result = m.worstOn(display.Connects)
	if !hasConnects(m) {
		return
	}
	all := m.snapshot().Connect.Targets
	wanted := p.chosen
	if wanted == "" && p.result != nil && p.result.Status.AtLeast(report.Warning) {
		wanted = p.result.Subject
	}
	for i := range all {
		if m.matches(all[i].Target + " " + all[i].Address) {
			p.targets = append(p.targets, &all[i])
		}
	}
	p.result = nil
	if len(p.targets) > 0 {
		p.at = max(slices.IndexFunc(p.targets, func(t *record.ConnectTarget) bool { return t.Target == wanted }), 0)
		p.result = m.worstOn(display.Connects, p.targets[p.at].Target)
	}
}

// drawOther gives a line to the panel's worst result, if that is about none of the targets.
func (*connectsPanel) drawOther(m *model, width int) []line {
	worst := m.worstOn(display.Connects)
	isAbout := func(t record.ConnectTarget) bool { return t.Target == worst.Subject }
	if worst == nil || slices.ContainsFunc(m.snapshot().Connect.Targets, isAbout) {
		return nil
	}
	return hang(nil, 2, shorten(verdict(worst, width), 1, width))
}

func (p *connectsPanel) drawTargets(m *model, width, most int) []line {
	columns := []column{
		{title: "  TARGET"}, {title: "SENT"}, {title: "RETRANS"}, {title: "FAILED"}, {title: "P50", rank: 4},
		{title: "P90", rank: 1}, {title: "P99"}, {title: "MAX", rank: 3}, {left: true, rank: 2},
	}
	var rows [][]line
	for _, t := range p.targets {
		rows = append(rows, targetRow(m, t))
	}
	titles, lines := table(columns, rows, width)
	p.top = max(min(max(p.top, p.at-most+1), p.at, len(lines)-most), 0)
	shown := []line{join(space(2), titles)}
	for i, text := range lines[p.top:min(p.top+most, len(lines))] {
		cursor := space(2)
		if p.top+i == p.at {
			cursor = cells.Cyan.Of("▌ ")
		}
		shown = append(shown, join(cursor, text.Left(width), scrollBar(i, p.top, most, len(lines))))
	}
	return shown
}

func targetRow(m *model, t *record.ConnectTarget) []line {
	name := join(markOf(m.worstOn(display.Connects, t.Target)), bold(" "+t.Target))
	switch t.Role {
	case record.ConnectControl:
		name = join(name, faint(" control"))
	case record.ConnectClosedPort:
		name = join(name, faint(" closed port"))
	}
	count := func(n int, picture string) line {
		if n == 0 {
			return faint("0")
		}
		return colourOf(m.worstIn(picture, t.Target)).Of(human.Count(n))
	}
	duration := func(ms float64) line {
		if t.Connected() == 0 {
			return faint("–").Right(len("0.00 ms"))
		}
		return plain(human.Millis(ms)).Right(len("0.00 ms"))
	}
	return []line{
		name, plain(human.Count(t.Attempts + t.InFlight)),
		count(t.Retransmitted(), display.Retransmits), count(t.Failed(), display.FailedConnects),
		duration(t.P50MS), duration(t.P90MS), duration(t.P99MS), duration(t.MaxMS), faint(targetState(t)),
	}
}

func targetState(t *record.ConnectTarget) string {
	switch {
	case t.GaveUp:
		return "gave up"
	case t.Cap != "":
		return fmt.Sprintf("capped at %d", t.Planned)
	case t.Done:
		return "done"
	case t.RatePerS == 0:
		return "unpaced"
	}
	return fmt.Sprintf("%g a second", t.RatePerS)
}

// drawAll sets the histogram and the slow connects beside the plot or under it, where they fit.
func (p *connectsPanel) drawAll(m *model, t *record.ConnectTarget, width, height int) []line {
	const sideWidth, gutter, leastPlot, leastBelow, tallestPlot = 56, 3, 9, 5, 36
	measured := m.snapshot().Connect
	if width >= splitWidth {
		plotWidth := width - sideWidth - gutter
		side := append(p.drawHistogram(m, t, sideWidth, height/2), nil)
		return beside(drawPlot(measured, t, plotWidth, height), plotWidth+gutter, append(side, drawSlow(t, sideWidth, height-len(side))...))
	}
	if height < leastPlot+leastBelow {
		return drawPlot(measured, t, width, height)
	}
	plotHeight := min(height-max(height/3, leastBelow), tallestPlot)
	lines := drawPlot(measured, t, width, plotHeight)
	if height >= roomyHeight {
		lines = append(lines, nil)
	}
	left, below := (width-gutter)*9/20, height-len(lines)
	return append(lines, beside(p.drawHistogram(m, t, left, below), left+gutter, drawSlow(t, width-left-gutter, below))...)
}

func (p *connectsPanel) drawHistogram(m *model, t *record.ConnectTarget, width, height int) []line {
	schedule := m.snapshot().Connect.ScheduleMS
	waited := func(band record.ConnectBand) bool { return len(schedule) > 0 && band.FromMS >= schedule[0] }
	bands := mergeBands(t.Histogram, max(height-1, 1), waited)
	most := 0
	for _, band := range bands {
		most = max(most, band.Count)
	}
	const rangeWidth = 11
	countWidth := len(human.Count(most)) + 1
	lines := []line{heading("Histogram", width)}
	if len(bands) == 0 {
		return append(lines, faint("No handshake has completed."))
	}
	for _, band := range bands {
		style := cells.Cyan
		if waited(band) {
			style = cells.Red
		}
		length := bar(style, float64(band.Count), float64(most), min(width-rangeWidth-countWidth-1, widestBar))
		name := faint(bandName(band)).Right(rangeWidth)
		lines = append(lines, join(name, plain(human.Count(band.Count)).Right(countWidth), space(1), length))
	}
	return lines
}

func bandName(band record.ConnectBand) string {
	if band.FromMS == 0 {
		return "< " + roundTime(band.ToMS)
	}
	from, to := roundTime(band.FromMS), roundTime(band.ToMS)
	_, unit, _ := strings.Cut(to, " ")
	return strings.TrimSuffix(from, " "+unit) + "–" + to
}

// mergeBands drops the empty bands, and joins the fastest neighbours of a kind until the rest fit.
func mergeBands(all []record.ConnectBand, rows int, waited func(record.ConnectBand) bool) []record.ConnectBand {
	bands := slices.DeleteFunc(slices.Clone(all), func(band record.ConnectBand) bool { return band.Count == 0 })
	for len(bands) > rows {
		i := 0
		if len(bands) > 2 && waited(bands[0]) != waited(bands[1]) {
			i = len(bands) - 2
		}
		bands[i].ToMS = bands[i+1].ToMS
		bands[i].Count += bands[i+1].Count
		bands = slices.Delete(bands, i+1, i+2)
	}
	return bands
}

// drawSlow lists the latest first.
func drawSlow(t *record.ConnectTarget, width, height int) []line {
	if len(t.Slow) == 0 {
		return []line{heading("Slow connects", width), faint("None.")}
	}
	lines := []line{heading("Slow connects: "+human.Count(t.Slow[len(t.Slow)-1].Seq)+", times in UTC", width)}
	latestFirst := func(a, b record.SlowConnect) int { return b.At.Compare(a.At) }
	for _, slow := range slices.SortedStableFunc(slices.Values(t.Slow), latestFirst) {
		if len(lines) >= height {
			break
		}
		mark, style := sampleMark(slow.Outcome)
		lines = append(lines, join(
			style.Of(string(mark)), plain(slow.At.UTC().Format(" 15:04:05.000")), bold(human.Millis(slow.DurationMS)).Right(8),
			plain("  "+describeSlow(slow)),
		).Clip(width))
	}
	return lines
}

func describeSlow(slow record.SlowConnect) string {
	switch slow.Outcome {
	case record.ConnectSYNLost:
		return human.Plural(max(slow.Retransmits, 1), "SYN") + " lost"
	case record.ConnectSYNACKLost:
		return "SYN-ACK lost"
	case record.ConnectStalled:
		return "no retransmit"
	case record.ConnectTimedOut:
		return "timed out"
	}
	return string(slow.Outcome)
}
