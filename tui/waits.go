package tui

import (
	"cmp"
	"math"
	"slices"

	"podtriage/checks/report"
	"podtriage/internal/display"
	"podtriage/internal/human"
	"podtriage/probes/record"
	"podtriage/tui/internal/cells"
)

// sideBySideWidth gives each of the three columns room for an address and two figures.
const sideBySideWidth = 120

// waitsPanel shows where the app's time goes: its requests, its threads and its dependencies.
type waitsPanel struct {
	cardList             // the cards of all columns in turn, which the cursor moves through
	columns  [3]cardList // each column's own scrolling, side by side
}

func hasWaits(m *model) bool {
	v := m.snapshot().Vitals
	return v != nil && (v.Waits != nil || v.Threads != nil)
}

func (p *waitsPanel) draw(m *model, width, height int) []line {
	if !hasWaits(m) {
		return p.show(emptyPanel(m, "", width-listMargins), width, height)
	}
	if width < sideBySideWidth {
		requests, threads, dependencies := waitColumns(m, width-listMargins, height)
		if height >= roomyHeight {
			requests = append(requests, gap())
			dependencies = append(dependencies, gap())
		}
		// The threads come last, as their many groups would push the rest out of view.
		return p.show(filtered(m, slices.Concat(requests, dependencies, threads)), width, height)
	}
	each := width / len(p.columns)
	requests, threads, dependencies := waitColumns(m, each-listMargins, math.MaxInt)
	p.show(filtered(m, slices.Concat(requests, threads, dependencies)), each, math.MaxInt32)
	var lines []line
	for i, cards := range [][]card{requests, threads, dependencies} {
		column := &p.columns[i]
		column.choose(p.current().key)
		column.shared = true
		lines = beside(lines, i*each, column.show(filtered(m, cards), each, height))
	}
	return lines
}

// waitColumn gathers the cards of one column.
type waitColumn struct {
	m     *model
	width int
	// showSummaries is set when there is room for a finding's summary under its figures.
	showSummaries bool
	cards         []card
	shown         map[*report.Result]bool // shared by the columns
}

func waitColumns(m *model, width, height int) (requests, threads, dependencies []card) {
	shown := map[*report.Result]bool{}
	start := func(title string) *waitColumn {
		return &waitColumn{
			m: m, width: width, showSummaries: height >= roomyHeight, shown: shown, cards: []card{note(heading(title, width))},
		}
	}
	vitals := m.snapshot().Vitals
	waits := cmp.Or(vitals.Waits, &record.Waits{})

	in := start("Requests")
	for _, listener := range waits.Listeners {
		in.addRow(display.Requests, listener.Address, listener.Address, listenerFigures(listener))
	}
	in.addRemaining(display.Requests)

	work := start("Threads")
	work.addThreads(vitals.Threads)
	work.addRemaining(display.Threads)

	out := start("Dependencies")
	for _, peer := range waits.Dependencies {
		out.addRow(display.Dependencies, peer.Address, peerName(peer), dependencyFigures(peer))
	}
	out.addRemaining()

	if vitals.Waits == nil {
		return in.or("Not measured."), work.or("Not measured."), out.or("Not measured.")
	}
	return in.or("No listener was seen."), work.or("Not measured."), out.or("No connection to a peer was seen.")
}

// or gives the cards or, with only the heading, says why there are none.
func (c *waitColumn) or(reason string) []card {
	if len(c.cards) > 1 {
		return c.cards
	}
	return append(c.cards, note(wrap(cells.Faint, reason, c.width)...))
}

// addRow shows a listener or a peer, with the worse of the verdicts on its waits and on its connections.
func (c *waitColumn) addRow(picture, subject, name string, figures []line) {
	result := c.m.worst([]string{subject}, func(r *report.Result) bool {
		drawnIn := c.m.catalog.of(r).Picture
		return drawnIn == picture || drawnIn == display.Connections
	})
	lines := flow(append([]line{bold(name)}, figures...), c.width-2)
	if len(lines) > 1 {
		lines = append([]line{bold(name)}, flow(figures, c.width-2)...)
	}
	c.add(picture+" "+subject, result, lines)
}

func (c *waitColumn) add(key string, result *report.Result, lines []line) {
	if c.showSummaries && statusOf(result).AtLeast(report.Unknown) {
		lines = append(lines, wrap(colourOf(result), result.Summary, c.width-2)...)
	}
	c.shown[result] = true
	c.cards = append(c.cards, card{key: key, result: result, lines: hang(markOf(result), 2, lines)})
}

// addRemaining lists the panel's findings that no row stands for: those of some pictures or, with none, all.
func (c *waitColumn) addRemaining(pictures ...string) {
	for i := range c.m.report.Results {
		result := &c.m.report.Results[i]
		check := c.m.catalog.of(result)
		belongs := check.Panel == display.Waits && (len(pictures) == 0 || slices.Contains(pictures, check.Picture))
		if belongs && !c.shown[result] && needsAttention(result) {
			c.shown[result] = true
			c.cards = append(c.cards, resultCard(result, hang(markOf(result), 2, wrap(cells.Plain, result.Summary, c.width-2))))
		}
	}
}

func listenerFigures(l record.Listener) []line {
	if l.Unix {
		return []line{counted(l.Queued, "queued"), counted(l.InProgress, "open"), oldest(l.OldestQueuedMS)}
	}
	figures := []line{
		counted(l.Queued, "queued"), counted(l.InProgress, "in progress"),
		oldest(max(l.OldestMS, l.OldestQueuedMS)), counted(l.Abandoned, "gave up"),
	}
	if d := l.Delivery; d.Retransmitted > 0 || d.Stuck > 0 {
		figures = append(figures, deliveryFigures(d)...)
	}
	return figures
}

func peerName(peer record.Dependency) string {
	if peer.Service == "" {
		return peer.Address
	}
	return peer.Service + " (" + peer.Address + ")"
}

func dependencyFigures(peer record.Dependency) []line {
	figures := []line{counted(peer.Waiting, "of "+human.Count(peer.Connections)+" waiting"), oldest(peer.OldestMS)}
	figures = append(figures, deliveryFigures(peer.Delivery)...)
	if peer.NotReading > 0 {
		figures = append(figures, counted(peer.NotReading, "not read"))
	}
	if peer.Delivery.CloseWait > 0 {
		figures = append(figures, counted(peer.Delivery.CloseWait, "in CLOSE_WAIT"))
	}
	return figures
}

func deliveryFigures(d record.Delivery) []line {
	return []line{counted(d.Retransmitted, "resent"), counted(d.Stuck, "stuck")}
}

// counted is faint at zero, so that the eye finds the others.
func counted[N int | int64](count N, what string) line {
	if count == 0 {
		return faint("0 " + what)
	}
	return plain(human.Count(count) + " " + what)
}

func oldest(ms float64) line {
	if ms == 0 {
		return faint("oldest –")
	}
	return plain("oldest " + human.Millis(ms))
}
