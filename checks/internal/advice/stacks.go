package advice

import (
	"slices"

	"podtriage/probes/record"
)

// StacksStep says how to get the stacks that this run lacks, or why it cannot be done. It is empty if the run has
// them, or podtriage has no reader for the app's runtime.
func StacksStep(s *record.Snapshot) string {
	stacks := s.Stacks
	if stacks == nil || s.App == nil || !hasStacksReader(s) {
		return ""
	}
	args := append(sameArgs(s), "--stacks")
	hadPtrace := s.Place.UID == 0 && slices.Contains(s.Place.Capabilities, "SYS_PTRACE")
	switch {
	case stacks.Unread == record.StacksNotAsked:
		return Step(s, "To name the line of code, let podtriage ask for a few thread dumps, "+
			"each of which pauses the JVM for some milliseconds",
			Here.Run(args...))
	case stacks.Unread == "":
		return ""
	case stacks.Unread != record.StacksRefused:
		return "The line of code is not known: " + stacks.Detail + "."
	case hadPtrace && s.App.Readable:
		return "The line of code is not known: this node lets no process read another's memory, even with SYS_PTRACE."
	case !s.App.Readable && runtimeOf(s) == record.RuntimeJVM:
		return Step(s, "To name the line of code, run with access to "+s.Owner.Name()+", and ask for a few thread dumps",
			WithAppAccess.Run(args...))
	case s.Plugin != nil && s.Plugin.PtraceForbiddenBy != "":
		why := "The line of code is not known: reading the stacks takes root with SYS_PTRACE, which " +
			s.Plugin.PtraceForbiddenBy + " forbids"
		if runtimeOf(s) == record.RuntimeGo && s.App.Readable && !stacks.Asked {
			return Step(s, why+". If "+s.Owner.Name()+" serves /debug/pprof, let podtriage ask there", Here.Run(args...))
		}
		return why + "."
	}
	app, withPtrace := *s.App, *s
	app.Needs, withPtrace.App = record.AccessPtrace, &app
	how := "To name the line of code, let podtriage read " + s.Owner.Name() + "'s stacks, as root"
	if s.Place.InPod {
		how += " with SYS_PTRACE, which the Pod Security levels baseline and restricted forbid"
	}
	return Step(&withPtrace, how, WithAppAccess.Run(args...))
}

func hasStacksReader(s *record.Snapshot) bool {
	return s.Stacks.Unread != record.StacksNoReader &&
		slices.Contains([]record.Runtime{record.RuntimePython, record.RuntimeGo, record.RuntimeJVM}, runtimeOf(s))
}

// runtimeOf goes by the names of the app's threads where the app was closed to the stacks' readers.
func runtimeOf(s *record.Snapshot) record.Runtime {
	if s.Stacks.Runtime == "" && s.Vitals != nil && s.Vitals.Threads != nil {
		return s.Vitals.Threads.Runtime
	}
	return s.Stacks.Runtime
}
