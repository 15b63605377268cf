package checks

import (
	"cmp"
	"fmt"

	"podtriage/internal/human"
	"podtriage/internal/safetext"
	"podtriage/probes/record"
)

const (
	// stateLagS is for the kubelet to report a change, and for a debug container to start after the file was made.
	stateLagS = 20
	// After settledS of running, the kubelet too forgets that a container has been crashing.
	settledS = 600
	// loopingRestarts is more than an app takes that starts before its database.
	loopingRestarts = 3
)

func stateCheck() Check {
	return Check{
		ID: "app.state", Title: "Readiness and restarts", Subject: "the container",
		Doc: "A container that is not ready takes its pod out of every Service, and one that keeps exiting waits longer before each restart. " +
			"Neither shows from inside the pod, nor does the outcome of an exec or gRPC probe.\n\n" +
			"Nothing is measured: this is the kubelet's word at the time when the pod file was made. It needs the plugin or --pod-file, " +
			"and a file that is this pod's and has its status.",
		Verdicts: fmt.Sprintf("Critical for a container that has failed or cannot start, or is still not ready %d s after its initial delay, its startup probe's "+
			"allowance and its readiness period. Until then info, as for one that has finished or is being deleted. Unknown when it is not ready and the file cannot tell "+
			"how long ago its startup probe passed. A warning for %d restarts or more with the last in the past %d minutes, and info for fewer.",
			stateLagS, loopingRestarts, settledS/60),
		Figures:  []FigureDoc{{"restarts", "the container's restarts in this pod"}},
		evaluate: evaluateStates,
	}
}

func evaluateStates(s *record.Snapshot) []Result {
	if request := s.Request; len(request.Probes) > 0 && !request.Named(record.ProbeVitals) && !request.Named(record.ProbeWatch) {
		return nil
	}
	var results []Result
	for i := range s.Containers {
		c := &s.Containers[i]
		result := Result{Subject: c.Name, Figures: Figures{"restarts": float64(c.Restarts)}}
		var state string
		if c.Running {
			result.Status, state, result.Fix = judgeRunning(s, c)
		} else {
			result.Status, state = judgeStopped(c)
			result.Fix = stoppedFix(s, c)
		}
		if c.Deleting {
			result.Status, state, result.Fix = Info, "is being deleted with its pod", ""
		}
		result.Summary = "The kubelet says that container " + c.Name + " " + state
		if c.Previous != nil {
			result.Evidence = []string{fmt.Sprintf("It has had %s; its previous run %s.", human.Plural(c.Restarts, "restart"), exitWords(c.Previous))}
		}
		result.Evidence = append(result.Evidence, "That is its status at the time of the pod file, and was not measured here.")
		results = append(results, result)
	}
	return results
}

func judgeRunning(s *record.Snapshot, c *record.ContainerState) (status Status, state, fix string) {
	age := ageWords(c.AgeS)
	starting := c.AgeS > 0 && c.AgeS <= c.ReadyByS+stateLagS
	// The status does not say when a startup probe passed.
	undated := c.AgeS == 0 || c.StartupS > 0 && (!c.Started || c.AgeS <= c.StartupS+stateLagS)
	restarted := c.Restarts > 0 && c.AgeS > 0 && c.AgeS < settledS
	switch {
	case !c.Ready && !starting && !undated:
		return Critical, "is not ready, " + age + " after its start: the pod gets no traffic from its Services",
			"Its readiness probe fails. The events say how:" + commandLine(eventsCommand(s))
	case restarted && c.Restarts >= loopingRestarts:
		return Warning, fmt.Sprintf("has restarted %s, the last %s ago", human.Plural(c.Restarts, "time"), age), exitFix(s, c)
	case !c.Ready && starting:
		return Info, "is still starting, and not ready yet",
			"Run this again in " + ageWords(c.ReadyByS+stateLagS+1-c.AgeS) + ", or follow its events:" + commandLine(eventsCommand(s))
	case !c.Ready:
		return Unknown, "is not ready, but it may only just have finished starting",
			"See whether its probes still fail:" + commandLine(eventsCommand(s))
	case restarted:
		return Info, "is ready, and was restarted " + age + " ago", exitFix(s, c)
	}
	return OK, "is running and ready", ""
}

func judgeStopped(c *record.ContainerState) (Status, string) {
	switch {
	// Only a container that is meant to keep running is restarted after a success.
	case c.Ended != nil && c.Ended.Code == 0 && (c.Previous == nil || c.Previous.Code != 0):
		return Info, "has finished"
	case c.Waiting == "CrashLoopBackOff" || c.Ended != nil && c.Restarts > 0:
		state := "is in a crash loop"
		if last := cmp.Or(c.Ended, c.Previous); last != nil {
			state += ": it " + exitWords(last)
		}
		return Critical, state
	case c.Ended != nil:
		return Critical, "is not running: it " + exitWords(c.Ended)
	case c.Waiting == "" || c.Waiting == "ContainerCreating" || c.Waiting == "PodInitializing":
		return Info, "has not started yet"
	}
	return Critical, "cannot start (" + c.Waiting + ")"
}

func exitWords(end *record.ContainerExit) string {
	words := fmt.Sprintf("exited with code %d", end.Code)
	if end.Reason != "" && end.Reason != "Error" {
		words += " (" + end.Reason + ")"
	}
	return words
}

func ageWords(seconds float64) string {
	const minute, hour = 60, 60 * 60
	switch {
	case seconds >= 2*hour:
		return human.Plural(int(seconds/hour), "hour")
	case seconds >= 2*minute:
		return human.Plural(int(seconds/minute), "minute")
	}
	return fmt.Sprintf("%.0f s", seconds)
}

func stoppedFix(s *record.Snapshot, c *record.ContainerState) string {
	if c.Ended == nil && c.Waiting != "CrashLoopBackOff" {
		return "The events say what it waits for:" + commandLine(eventsCommand(s))
	}
	return exitFix(s, c)
}

func exitFix(s *record.Snapshot, c *record.ContainerState) string {
	logs := "kubectl logs " + podReference(s) + " -c " + safetext.ShellWord(c.Name)
	if c.Ended == nil { // otherwise the run that ended is still the present one
		logs += " --previous"
	}
	return "See why it ended, and whether a probe or a limit had it killed:" + commandLine(logs) + commandLine(eventsCommand(s))
}

func eventsCommand(s *record.Snapshot) string { return "kubectl events --for pod/" + podReference(s) }

// stateOf gives the named container's state, or for "" the app's. It is nil if that is not known.
func stateOf(s *record.Snapshot, name string) *record.ContainerState {
	for i := range s.Containers {
		if c := &s.Containers[i]; c.Name == name || name == "" && c.App {
			return c
		}
	}
	return nil
}

// stoppedApp gives the app's container if it is known not to run. A debug container that targets it never starts.
func stoppedApp(s *record.Snapshot) *record.ContainerState {
	if s.App == nil || s.App.PID != 0 {
		return nil
	}
	if c := stateOf(s, s.App.Container); c != nil && !c.Running {
		return c
	}
	return nil
}

func stoppedAppFix(s *record.Snapshot, c *record.ContainerState) string {
	return "Container " + c.Name + " is not running, so there is no process to examine. " + stoppedFix(s, c)
}
