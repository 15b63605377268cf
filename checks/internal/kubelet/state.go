// Package kubelet judges what the kubelet says of the pod's containers, and the exec probes that it runs in them.
package kubelet

import (
	"fmt"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/shared/podstatus"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

const (
	// loopingRestarts is more restarts than an app needs that merely starts before its database.
	loopingRestarts = 3
)

func evaluateStates(s *record.Snapshot) []report.Result {
	wanted := watchesApp(s) || s.Request.Named(record.SensorExecProbes)
	var results []report.Result
	for i := range s.Containers {
		c := &s.Containers[i]
		if !wanted && !c.EndedDuringRun {
			continue
		}
		result := report.Result{Subject: c.Name, Figures: report.Figures{"restarts": float64(c.Restarts)}}
		var state string
		if c.Running {
			result.Status, state, result.Fix = judgeRunning(s, c)
		} else {
			result.Status, state = judgeStopped(c)
			result.Fix = advice.StoppedFix(s, c)
		}
		result.Cause = causeOf(s, c)
		if result.Cause == report.CauseOOMKill && result.Status.AtLeast(report.Warning) {
			explainOOMKill(s, c, &result)
		}
		if killed := killedWhileStarting(s, c); killed != nil {
			state = killed.judge(s, &result)
		}
		result.Notable = result.Status == report.Info && (c.Running || c.Ended == nil)
		if c.Deleting {
			result.Status, result.Notable = report.Info, true
			state = "is being deleted with its pod"
			result.Fix = ""
		}
		result.Summary = "The kubelet says that container " + c.Name + " " + state
		if c.Previous != nil {
			restarts := fmt.Sprintf("It has had %s; its previous run %s.", human.Plural(c.Restarts, "restart"), exitWords(c.Previous))
			result.Evidence = append(result.Evidence, restarts)
		}
		result.Evidence = append(result.Evidence, "That is its status at the time of the pod file, and was not measured here.")
		if c.EndedDuringRun && !c.Deleting {
			admitOwnPart(s, c, &result)
		}
		results = append(results, result)
	}
	return results
}

func watchesApp(s *record.Snapshot) bool {
	return len(s.Request.Sensors) == 0 || s.Request.Named(record.SensorApp)
}

func causeOf(s *record.Snapshot, c *record.ContainerState) report.Cause {
	switch {
	case c.Running && !c.Ready && !starting(c) && !startTimeUnknown(c):
		return report.CauseFailingProbe
	case !c.Running && c.Ended == nil && c.Waiting != "CrashLoopBackOff":
		return report.CauseCannotStart
	case outOfMemory(podstatus.LastExit(c)) || killedWithoutProbe(s, c):
		return report.CauseOOMKill
	}
	return report.CauseCrash
}

func starting(c *record.ContainerState) bool {
	return !c.WasReady && c.AgeS > 0 && c.AgeS <= c.ReadyByS+podstatus.StatusLagS
}

// startTimeUnknown reports whether the container may only just have passed its startup probe. Its status does not
// say when it did.
func startTimeUnknown(c *record.ContainerState) bool {
	return c.AgeS == 0 || !c.WasReady && c.StartupS > 0 && (!c.Started || c.AgeS <= c.StartupS+podstatus.StatusLagS)
}

func judgeRunning(s *record.Snapshot, c *record.ContainerState) (status report.Status, state, fix string) {
	age := podstatus.AgeWords(c.AgeS)
	restarted := c.Restarts > 0 && c.AgeS > 0 && c.AgeS < podstatus.SettledS
	switch {
	case c.WasReady:
		return report.Critical, "was ready and is no longer: the pod gets no traffic from its Services",
			advice.Step(s, "Its readiness probe fails. The events say how", advice.Events())
	case !c.Ready && !starting(c) && !startTimeUnknown(c):
		return report.Critical, "is not ready, " + age + " after its start: the pod gets no traffic from its Services",
			advice.Step(s, "Its readiness probe fails. The events say how", advice.Events())
	case restarted && outOfMemory(c.Previous):
		return report.Warning, "ran out of memory and was killed; it was restarted " + age + " ago", ""
	case restarted && killedWithoutProbe(s, c):
		return report.Warning, "was killed, probably for lack of memory; it was restarted " + age + " ago", ""
	case restarted && c.Restarts >= loopingRestarts:
		return report.Warning, fmt.Sprintf("has restarted %s, the last %s ago", human.Plural(c.Restarts, "time"), age), advice.ExitFix(s, c)
	case !c.Ready && starting(c):
		return report.Info, "is still starting, and not ready yet",
			"Run this again in " + podstatus.AgeWords(c.ReadyByS+podstatus.StatusLagS+1-c.AgeS) +
				advice.Step(s, ", or follow its events", advice.Events())
	case !c.Ready:
		return report.Unknown, "is not ready, but it may only just have finished starting",
			advice.Step(s, "See whether its probes still fail", advice.Events())
	case restarted:
		return report.Info, "is ready, and was restarted " + age + " ago", advice.ExitFix(s, c)
	}
	return report.OK, "is running and ready", ""
}

func judgeStopped(c *record.ContainerState) (report.Status, string) {
	switch {
	// Only a container that is meant to keep running is restarted after a success.
	case c.Ended != nil && c.Ended.Code == 0 && (c.Previous == nil || c.Previous.Code != 0):
		return report.Info, "has finished"
	case c.Waiting == "CrashLoopBackOff" || c.Ended != nil && c.Restarts > 0:
		state := "is in a crash loop"
		if last := podstatus.LastExit(c); last != nil {
			state += ": it " + exitWords(last)
		}
		return report.Critical, state
	case c.Ended != nil:
		return report.Critical, "is not running: it " + exitWords(c.Ended)
	case c.Waiting == "" || c.Waiting == "ContainerCreating" || c.Waiting == "PodInitializing":
		return report.Info, "has not started yet"
	}
	return report.Critical, "cannot start (" + c.Waiting + ")"
}

func exitWords(end *record.ContainerExit) string {
	words := fmt.Sprintf("exited with code %d", end.Code)
	if end.Reason != "" && end.Reason != "Error" {
		words += " (" + end.Reason + ")"
	}
	return words
}
