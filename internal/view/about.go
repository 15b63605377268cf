package view

import (
	"fmt"
	"strings"

	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

// Place names a pod and its node, as far as they are known.
func Place(namespace, pod, node string) string {
	var names []string
	if pod != "" {
		names = append(names, "pod "+strings.TrimPrefix(namespace+"/"+pod, "/"))
	}
	if node != "" {
		names = append(names, "node "+node)
	}
	return strings.Join(names, ", ")
}

func title(rep *report.Report) string {
	if rep.Measurements.Manifests != nil {
		return "manifests"
	}
	return Place(rep.Namespace, rep.Pod, rep.Node)
}

func about(rep *report.Report, options Options) []Part {
	var card Card
	if staged := rep.Measurements.Request.Staged; len(staged) > 0 {
		card.Add(Line("Demo", "real faults, staged on purpose: "+human.List(staged)+"."))
	}
	card.Add(Line("App", aboutApp(&rep.Measurements)))
	if !rep.Complete && !options.Measuring && len(Diagnoses(rep)) > 0 { // with no diagnosis, the verdict says so
		card.Add(Line("Run", "cut short."))
	}
	return card.Parts
}

func aboutApp(s *record.Snapshot) string {
	switch {
	case s.Place.OwnContainer:
		return "none, as podtriage runs in a container of its own. To examine one, use kubectl debug with --target."
	case s.App == nil:
		return ""
	case s.App.PID == 0:
		return whyNoApp(s)
	}
	app := s.App
	text := fmt.Sprintf("%s, process %d, UID %d", app.Name, app.PID, app.UID)
	if app.Container != "" {
		text += ", container " + app.Container
	}
	text += "."
	if s.Place.UID != app.UID {
		text += fmt.Sprintf(" We run as UID %d.", s.Place.UID)
	}
	var examined []string
	for _, other := range s.OtherContainers {
		if other.Vitals != nil {
			examined = append(examined, other.Name)
		}
	}
	if len(examined) > 0 {
		text += " Also examined: " + human.List(examined) + "."
	} else if len(app.Others) > 0 {
		text += " The pod also runs " + human.List(app.Others) + "; --pid picks one."
	}
	return text
}

func whyNoApp(s *record.Snapshot) string {
	for _, container := range s.Containers {
		if container.App && !container.Running {
			return "container " + container.Name + " is not running."
		}
	}
	switch {
	case !s.Place.InPod:
		return ""
	case s.Place.HostPID:
		return "not found among the node's processes; --pid names it."
	}
	return "not visible from here, as without --target."
}
