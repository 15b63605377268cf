package tui

import (
	"fmt"
	"slices"
	"strings"

	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
	"podtriage/tui/internal/cells"
)

const (
	// From this width the chosen finding is shown beside the list.
	splitWidth = 150
	// With so many rows to spare it is shown under the list.
	leastPreview = 6
)

// overviewPanel says whose pod this is and lists the findings.
type overviewPanel struct{ deck }

func (p *overviewPanel) draw(m *model, width, height int) []line {
	listWidth := width
	if width >= splitWidth {
		listWidth = min(width/2, proseWidth)
	}
	inner := listWidth - deckMargins
	cards := []card{note(aboutRun(m, inner)...)}
	if height >= roomyHeight {
		cards = append(cards, gap())
	}
	cards = append(cards, filtered(m, findingCards(m, inner, height >= roomyHeight))...)
	lines := p.show(cards, listWidth, height)
	result := p.finding()
	switch spare := height - len(lines) - 1; {
	case result == nil:
	case listWidth < width:
		previewWidth := width - listWidth - deckMargins
		preview := fit(shorten(findingLines(m, result, previewWidth), height, previewWidth), height)
		for i, text := range preview {
			preview[i] = join(faint(" │ "), text)
		}
		lines = beside(lines, listWidth, preview)
	case spare >= leastPreview && len(proofLines(result, inner)) > 0:
		preview := append([]line{heading(result.ID+"  "+result.Subject, inner)}, proofLines(result, inner)...)
		lines = slices.Concat(lines, []line{nil}, hang(nil, 2, shorten(preview, spare, inner)))
	}
	return lines
}

func findingCards(m *model, width int, roomy bool) []card {
	var cards []card
	for i := range m.report.Results {
		result := &m.report.Results[i]
		c := card{key: keyOf(result), result: result}
		if result.Status.AtLeast(report.Unknown) {
			c.lines = headline(result, width)
		} else {
			name := join(badge(result.Status).Left(labelWidth), plain(result.ID+"  "))
			c.lines = []line{join(name, subjectUnlessSaid(result), faint(result.Summary))}
		}
		cards = append(cards, c)
		if roomy && result.Status.AtLeast(report.Unknown) && i < len(m.report.Results)-1 {
			cards = append(cards, gap())
		}
	}
	switch {
	case len(cards) > 0:
		return cards
	case m.live() && m.measuring():
		return []card{note(faint("Findings appear here as they arrive, the worst first."))}
	}
	return []card{note(faint("Nothing was examined."))}
}

func subjectUnlessSaid(result *report.Result) line {
	if strings.Contains(result.Summary, result.Subject) {
		return nil
	}
	return plain(result.Subject + "  ")
}

func keyOf(result *report.Result) string {
	return result.ID + " " + result.Subject
}

func aboutRun(m *model, width int) []line {
	s := m.snapshot()
	var lines []line
	if staged := s.Request.Staged; len(staged) > 0 {
		lines = fact("Demo", "Real faults, staged on purpose: "+human.List(staged), width)
	}
	if !m.live() {
		lines = append(lines, fact("Saved", m.report.StartedAt.UTC().Format("2006-01-02 15:04:05 UTC")+", by podtriage "+m.report.Version, width)...)
	}
	if m.report.Pod != "" {
		lines = append(lines, fact("Pod", aboutPod(m.report), width)...)
	}
	if s.App != nil {
		lines = append(lines, fact("App", aboutApp(s), width)...)
	}
	if len(s.Progress) > 0 {
		lines = append(lines, fact("Access", aboutAccess(s), width)...)
	}
	if m.measuring() || !m.report.Complete {
		lines = append(lines, hang(faint("Progress"), labelWidth, flow(progressItems(s), width-labelWidth))...)
	}
	return lines
}

func aboutPod(rep report.Report) string {
	text := podName(rep)
	if rep.Node != "" {
		text += " on node " + rep.Node
	}
	if rep.Measurements.Place.HostNetwork {
		text += ", in the node's network"
	}
	return text
}

func aboutApp(s *record.Snapshot) string {
	app := s.App
	for _, c := range s.Containers {
		if app.PID == 0 && c.App && !c.Running {
			return "container " + c.Name + " is not running"
		}
	}
	switch {
	case app.PID == 0 && s.Place.HostPID:
		return "not found among the node's processes; --pid names it"
	case app.PID == 0:
		return "not visible; kubectl debug needs --target"
	}
	text := fmt.Sprintf("%s, process %d, UID %d", app.Name, app.PID, app.UID)
	if app.Container != "" {
		text += ", container " + app.Container
	}
	if len(app.Others) > 0 {
		text += "; beside " + human.List(app.Others)
	}
	return text
}

func aboutAccess(s *record.Snapshot) string {
	text := fmt.Sprintf("UID %d", s.Place.UID)
	if len(s.Place.Capabilities) > 0 {
		text += " with " + human.List(s.Place.Capabilities)
	}
	switch {
	case s.App != nil && s.App.Readable:
		return text + "; can read the app's environment"
	case s.App != nil && s.App.PID != 0:
		return text + "; cannot read the app's environment"
	case !s.Place.InPod:
		return text + ", outside any pod"
	}
	return text
}

func progressItems(s *record.Snapshot) []line {
	var items []line
	for _, progress := range s.Progress {
		name := string(progress.Probe)
		switch progress.State {
		case record.Done:
			items = append(items, faint(name+" ✓"))
		case record.Running:
			items = append(items, join(plain(name), cells.Cyan.Of(fmt.Sprintf(" %.0f%%", progress.Fraction*100))))
		case record.Stopped:
			items = append(items, plain(name+" stopped"))
		default:
			items = append(items, faint(name+" ·"))
		}
	}
	return items
}
