package record

import "slices"

// AsOtherContainer keeps what is the examined container's own, for the snapshot of the pod's app. Its view of the
// pod's sockets is left out, as that would count the connections of the app's run as the app's. Vitals must not be nil.
func (s Snapshot) AsOtherContainer(name string) OtherContainer {
	vitals := *s.Vitals
	other := OtherContainer{Name: name, Place: s.Place, Progress: s.Progress, App: s.App, Vitals: &vitals, Stacks: s.Stacks}
	// Without access to the process, every listener would seem to be this container's.
	if vitals.Waits != nil && s.App != nil && s.App.Readable {
		for _, listener := range vitals.Waits.Listeners {
			if !listener.Foreign {
				other.Listens = append(other.Listens, listener.Address)
			}
		}
	}
	vitals.Sockets = nil
	vitals.Waits = nil
	if vitals.Timeline != nil {
		rows := slices.Clone(vitals.Timeline.Rows)
		for i := range rows {
			rows[i].Dependencies = nil
			rows[i].SlowConnects = 0
		}
		vitals.Timeline = &Timeline{StartedAt: vitals.Timeline.StartedAt, Rows: rows}
	}
	return other
}
