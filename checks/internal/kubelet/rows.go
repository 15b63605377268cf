package kubelet

import (
	"fmt"

	"podtriage/checks/internal/shared/catalog"
	"podtriage/checks/internal/shared/id"
	"podtriage/checks/internal/shared/podstatus"
	"podtriage/checks/report"
	"podtriage/internal/display"
	"podtriage/probes/record"
)

// Rows lists this package's checks.
func Rows() []catalog.Row { return append(execProbeRows(), stateCheck(), containersCheck()) }

func stateCheck() catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.AppState, Title: "Readiness and restarts", Subject: "the container",
			Cause: report.CauseCrash, Topic: "restarts",
			Sensor: record.SensorApp, Panel: display.App, Picture: display.State,
			Doc: "A container that is not ready takes its pod out of every Service, " +
				"and one that keeps exiting waits longer before each restart. " +
				"Neither shows from inside the pod, nor does the outcome of an exec or gRPC probe.\n\n" +
				"Nothing is measured: this is the kubelet's word at the time when the pod file was made. " +
				"It needs the plugin or --pod-file, " +
				"and a file that is this pod's and has its status. The plugin adds the pod's events, which tell a slow start from a crash.",
			Verdicts: fmt.Sprintf("Critical for a container that has failed or cannot start, "+
				"or is still not ready %d s after its initial delay, its startup probe's "+
				"allowance and its readiness period. Until then info, as for one that has finished or is being deleted. "+
				"Unknown when it is not ready and the file cannot tell "+
				"how long ago its startup probe passed. "+
				"A warning for %d restarts or more with the last in the past %d minutes, and info for fewer. "+
				"One OOM kill in that time is a warning too, and under the plugin so is a SIGKILL that no probe accounts for. "+
				"A container that was ready and is no longer is critical at once. "+
				"One that a probe kills at the first chance, before it has ever passed, is a slow start: "+
				"critical, or a warning once a later run has got through.",
				podstatus.StatusLagS, loopingRestarts, podstatus.SettledS/60),
			Figures: []report.FigureDoc{
				{Name: "restarts", Kind: report.Level, Meaning: "the container's restarts in this pod"},
			},
		},
		Evaluate: evaluateStates,
	}
}

func containersCheck() catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.AppContainers, Title: "Containers that were not examined", Subject: "the container",
			Topic: "other containers", Sensor: record.SensorApp, Panel: display.App, Discovers: true,
			Doc: "A debug container sees the processes and the limits of one container. The plugin adds one for each of the others, " +
				"whose results have that container's name as their subject.\n\n" +
				"This lists the running containers that nothing looked at. It needs the plugin or --pod-file.",
			Verdicts: "Unknown for each such container.",
		},
		Evaluate: evaluateUnexamined,
	}
}
