package tui

import (
	"fmt"

	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/internal/view"
	"podtriage/probes/record"
	"podtriage/tui/internal/cells"
)

// aboutRun says whose pod this is, what we may see of it, and how far the run has come.
func aboutRun(m *model, width int) []line {
	s := m.snapshot()
	var lines []line
	for _, part := range m.outline.About {
		lines = append(lines, fact(part.Label, part.Text(), width)...)
	}
	if m.report.Pod != "" {
		lines = append(lines, fact("Pod", aboutPod(m.report), width)...)
	}
	if !m.live() {
		lines = append(lines, fact("Saved", m.report.StartedAt.UTC().Format(view.DateAndTime)+", by podtriage "+m.report.Version, width)...)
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
		name := string(progress.Sensor)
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
