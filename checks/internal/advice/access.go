package advice

import (
	"fmt"
	"slices"

	"podtriage/internal/debugprofile"
	"podtriage/probes/record"
)

// InDebugContainer reports whether the run was in a container that was added to the pod for it.
func InDebugContainer(s *record.Snapshot) bool {
	return s.Place.InPod && !s.Place.OwnContainer && (s.App == nil || !s.App.SameContainer)
}

// AccessFix is the next step for every check that lacks access to the app. It is the same text for all, so that a
// view can show them as one.
func AccessFix(s *record.Snapshot) string {
	appUnseen := s.App == nil || s.App.PID == 0
	how := s.Owner.Title() + " has changed its IDs or holds extra capabilities, so run as root with SYS_PTRACE"
	switch stopped := stoppedApp(s); {
	case !s.Place.InPod:
		how = "Run as root"
	case stopped != nil:
		return StoppedAppFix(s, stopped)
	case appUnseen && s.Place.HostPID:
		return "This pod sees all of the node's processes, and " + s.Owner.Name() + Step(s, "'s was not found among them. Name it",
			Here.Run(sameArgs(s)...).AskingForPID())
	case appUnseen && s.Plugin != nil:
		return s.Owner.Title() + Step(s, "'s process was not found among those of its container. Name it",
			Here.Run(sameArgs(s)...).AskingForPID())
	case appUnseen:
		how = "Share " + s.Owner.Name() + "'s processes with --target"
	case blockedBySecurityModule(s):
		how = s.Owner.Title() + " is closed even to root with SYS_PTRACE, as under AppArmor or SELinux. " +
			"Only a privileged container can read it"
	case s.App.Needs == record.AccessSameIDs:
		how = "Run with " + s.Owner.Name() + "'s IDs"
	case s.App.Needs == record.AccessRoot:
		how = "Run as root, as " + s.Owner.Name() + " does"
	}
	return Step(s, how, WithAppAccess.Run(sameArgs(s)...))
}

// sameArgs are the arguments that chose this run's probe and targets.
func sameArgs(s *record.Snapshot) []string {
	var command []string
	if probes := s.Request.Sensors; len(probes) > 0 {
		command = []string{string(probes[len(probes)-1])} // node, which also connects, is the last
	}
	return slices.Concat(command, s.Request.Targets, s.Request.Names)
}

// blockedBySecurityModule reports whether the app is closed to root with SYS_PTRACE, which only a security module
// does. The runtimes' AppArmor profile lets us read no process under another profile, or under none.
func blockedBySecurityModule(s *record.Snapshot) bool {
	triedPtrace := s.Place.UID == 0 && slices.Contains(s.Place.Capabilities, "SYS_PTRACE")
	return !s.App.Readable && (s.App.OtherProfile || triedPtrace)
}

func (w writer) leastAccess() debugprofile.Profile {
	return debugprofile.Least(w.Place.UID == 0) // We may have root from the pod's runAsUser.
}

// appAccess is the least that can read the app. With no app in sight, the next run's report says
// what more is needed.
func (w writer) appAccess() debugprofile.Profile {
	app := w.App
	switch {
	case app == nil || app.PID == 0:
		return w.leastAccess()
	case blockedBySecurityModule(w.Snapshot):
		return debugprofile.ForConfinedApp()
	}
	user := debugprofile.User{UID: int64(app.UID), GID: int64(app.GID)}
	return debugprofile.ForApp(debugprofile.Need(app.Needs), user)
}

// profileFlags writes a profile as flags of kubectl debug.
func profileFlags(profile debugprofile.Profile) string {
	flags := "--profile=" + string(profile.Name)
	if profile.User == nil {
		return flags
	}
	context := fmt.Sprintf(`"runAsUser":%d,"runAsGroup":%d`, profile.User.UID, profile.User.GID)
	if profile.User.UID == 0 {
		context += `,"runAsNonRoot":false`
	}
	return flags + ` --custom <(echo '{"securityContext":{` + context + `}}')`
}
