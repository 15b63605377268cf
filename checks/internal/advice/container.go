package advice

import (
	"podtriage/probes/record"
)

// StateOf gives the named container's state, or for "" the app's. It is nil if that is not known.
func StateOf(s *record.Snapshot, name string) *record.ContainerState {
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
	if c := StateOf(s, s.App.Container); c != nil && !c.Running {
		return c
	}
	return nil
}

// StoppedAppFix is the next step when a check has nothing to examine in a container that does not run.
func StoppedAppFix(s *record.Snapshot, c *record.ContainerState) string {
	return "Container " + c.Name + " is not running, so there is no process to examine. " + StoppedFix(s, c)
}

// StoppedFix says how to learn why a container does not run.
func StoppedFix(s *record.Snapshot, c *record.ContainerState) string {
	if c.Ended == nil && c.Waiting != "CrashLoopBackOff" {
		return Step(s, "The events say what it waits for", Events())
	}
	return ExitFix(s, c)
}

// ExitFix says how to learn why a container ended.
func ExitFix(s *record.Snapshot, c *record.ContainerState) string {
	logs := Logs(c.Name)
	if c.Ended == nil { // otherwise the run that ended is still the present one
		logs = PreviousLogs(c.Name)
	}
	return Step(s, "See why it ended, and whether a probe or a limit had it killed", logs) + Line(s, Events())
}
