package tui

import (
	"fmt"

	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
	"podtriage/tui/internal/cells"
)

// aboutRun says whose pod this is, what we may see of it, and how far the run has come.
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
