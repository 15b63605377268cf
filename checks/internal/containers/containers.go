// Package containers judges a pod's other containers with the checks that judge the app's.
package containers

import (
	"slices"
	"strings"

	"podtriage/checks/internal/shared/catalog"
	"podtriage/checks/internal/shared/id"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

// theApp is the subject of a result about the container that a run targets.
const theApp = "app"

// Add joins to the app's results those of every other container that was examined, worst first.
func Add(rows []catalog.Row, s record.Snapshot, results []report.Result) []report.Result {
	if len(s.OtherContainers) == 0 {
		return results
	}
	ownRows := slices.DeleteFunc(slices.Clone(rows), func(row catalog.Row) bool { return !ofOneContainer(row) })
	for _, other := range s.OtherContainers {
		view := View(&s, other.Name)
		if view == nil {
			continue
		}
		for _, result := range catalog.Evaluate(ownRows, *view) {
			results = append(results, ownedBy(view.Owner, result))
		}
	}
	slices.SortStableFunc(results, func(a, b report.Result) int { return a.Status.Compare(b.Status) })
	return results
}

// ofOneContainer reports whether a check is about one container. Sockets and status belong to the whole pod, and
// are judged once.
func ofOneContainer(row catalog.Row) bool {
	podWide := []string{
		id.AppState, id.AppContainers,
		id.AppRequests, id.AppDependency, id.AppConnections, id.AppDNS, id.AppRefused, id.AppErrors, id.AppNagle, id.AppSlowClients,
		id.AppListenQueue, id.AppSYNLoss, id.AppPorts, id.AppPeers,
	}
	return row.Sensor == record.SensorApp && !slices.Contains(podWide, row.ID)
}

// View is the snapshot with another container in the app's place, or nil if that one was not examined.
func View(s *record.Snapshot, container string) *record.Snapshot {
	at := slices.IndexFunc(s.OtherContainers, func(other record.OtherContainer) bool { return other.Name == container })
	if at < 0 || s.OtherContainers[at].Vitals == nil {
		return nil
	}
	other := s.OtherContainers[at]
	measured := *other.Vitals
	measured.Timeline = nil // it is judged over the whole watch
	if s.Vitals != nil {
		measured.Sockets = s.Vitals.Sockets
		measured.Waits = waitsSeenBy(other, s.Vitals.Waits)
	}
	view := *s
	view.Owner = record.Owner(container)
	view.Place = other.Place
	view.Progress = other.Progress
	view.App = other.App
	view.Vitals = &measured
	view.Stacks = other.Stacks
	view.ExecProbes = nil // its exec probes were not watched
	view.Containers = slices.Clone(s.Containers)
	for i := range view.Containers {
		view.Containers[i].App = view.Containers[i].Name == container
	}
	return &view
}

// waitsSeenBy marks as foreign the listeners that this container does not hold.
func waitsSeenBy(container record.OtherContainer, pod *record.Waits) *record.Waits {
	if pod == nil {
		return nil
	}
	seen := *pod
	seen.Listeners = slices.Clone(pod.Listeners)
	for i := range seen.Listeners {
		seen.Listeners[i].Foreign = !slices.Contains(container.Listens, seen.Listeners[i].Address)
	}
	return &seen
}

// Subject qualifies a result's subject with its container, so that it differs from the app's.
func Subject(container, subject string) string {
	switch {
	case subject != theApp:
		return container + ":" + subject
	case container == theApp:
		return "container/" + container
	}
	return container
}

// ownedBy files a result under its container. A summary that does not speak of the container, such as
// "/data is full", gets its name in front.
func ownedBy(owner record.Owner, result report.Result) report.Result {
	result.Container = string(owner)
	result.Subject = Subject(result.Container, result.Subject)
	if !strings.Contains(result.Summary, owner.Name()) && !strings.Contains(result.Summary, owner.Title()) {
		result.Summary = owner.Title() + ": " + result.Summary
	}
	return result
}
