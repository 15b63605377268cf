package lanes

import (
	"slices"

	"podtriage/checks/report"
	"podtriage/probes/record"
)

// Watch is one container's timeline, with the faults that were found in that container.
type Watch struct {
	Container string // empty outside a pod
	Vitals    *record.Vitals
	Diagnoses []report.Diagnosis
}

// Watches gives the timelines of the containers at fault, in the order of their diagnoses. With no fault it gives the app's.
func Watches(rep *report.Report) []Watch {
	var watches []Watch
	for _, d := range rep.Diagnoses {
		watch := watchOf(&rep.Measurements, d.Container)
		at := slices.IndexFunc(watches, func(w Watch) bool { return w.Vitals == watch.Vitals })
		if at < 0 {
			at = len(watches)
			watches = append(watches, watch)
		}
		watches[at].Diagnoses = append(watches[at].Diagnoses, d)
	}
	watches = slices.DeleteFunc(watches, Watch.empty)
	if app := watchOf(&rep.Measurements, ""); len(watches) == 0 && !app.empty() {
		return []Watch{app}
	}
	return watches
}

func (w Watch) empty() bool {
	return w.Vitals == nil || w.Vitals.Timeline == nil || len(w.Vitals.Timeline.Rows) == 0
}

// watchOf takes any container that was not examined by itself for the app's.
func watchOf(s *record.Snapshot, container string) Watch {
	for _, other := range s.OtherContainers {
		if other.Name == container {
			return Watch{Container: container, Vitals: other.Vitals}
		}
	}
	app := Watch{Vitals: s.Vitals}
	if s.App != nil {
		app.Container = s.App.Container
	}
	return app
}
