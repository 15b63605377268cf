package tui

import (
	"cmp"
	"slices"

	"podtriage/checks/report"
	"podtriage/probes/record"
)

// otherPanel is for a check that names no panel, or that only a later release knows.
const otherPanel = "Other"

// catalog is all that the screen knows of the checks.
type catalog []report.Check

// find gives the first check that fits, or an empty one.
func (c catalog) find(fits func(*report.Check) bool) *report.Check {
	for i := range c {
		if fits(&c[i]) {
			return &c[i]
		}
	}
	return &report.Check{}
}

func (c catalog) of(result *report.Result) *report.Check {
	return c.find(func(check *report.Check) bool { return check.ID == result.ID })
}

func (c catalog) panelOf(result *report.Result) string { return cmp.Or(c.of(result).Panel, otherPanel) }

// sensorOf is the sensor that fills a panel.
func (c catalog) sensorOf(panel string) record.Sensor {
	return c.find(func(check *report.Check) bool { return check.Panel == panel }).Sensor
}

// worstOn finds a panel's gravest result for one of the subjects or, with none, for any.
func (m *model) worstOn(panel string, subjects ...string) *report.Result {
	return m.worst(subjects, func(result *report.Result) bool { return m.catalog.panelOf(result) == panel })
}

// worstIn is worstOn for one picture.
func (m *model) worstIn(picture string, subjects ...string) *report.Result {
	return m.worst(subjects, func(result *report.Result) bool { return m.catalog.of(result).Picture == picture })
}

func (m *model) worst(subjects []string, fits func(*report.Result) bool) *report.Result {
	for i := range m.report.Results {
		result := &m.report.Results[i]
		if (len(subjects) == 0 || slices.Contains(subjects, result.Subject)) && fits(result) {
			return result
		}
	}
	return nil
}

// subjectsOn gives the subject of each entry in the record that a panel draws, as its checks name them.
func (m *model) subjectsOn(panel string) []string {
	naming := m.catalog.find(func(check *report.Check) bool { return check.Panel == panel && check.Subjects != nil })
	return naming.Subjects(m.snapshot())
}

// headroom is how many more of something fit under the limit that a result is about.
func (m *model) headroom(result *report.Result) (left float64, known bool) {
	if result == nil {
		return 0, false
	}
	for _, figure := range m.catalog.of(result).Figures {
		if figure.Headroom {
			left, known = result.Figures[figure.Name]
		}
	}
	return left, known
}
