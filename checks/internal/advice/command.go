// Package advice words the commands and patches that checks advise.
package advice

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"podtriage/internal/safetext"
	"podtriage/probes/record"
)

// The functions here build exact commands, for bash or zsh, that run podtriage with args.

// imageUser is the USER of podtriage's image.
const imageUser = 65532

// CommandLine marks a command in a Fix or in Evidence.
func CommandLine(command string) string { return "\n$ " + command }

func InDebugContainer(s *record.Snapshot) bool {
	return s.Place.InPod && !s.Place.OwnContainer && (s.App == nil || !s.App.SameContainer)
}

// RerunCommand runs in the same place with the same access.
func RerunCommand(s *record.Snapshot, args ...string) string {
	switch {
	case !InDebugContainer(s):
		return PodtriageCommand(s, args)
	case s.Place.HostPID && s.Place.HostNetwork && s.App == nil:
		return NodeCommand(s, false, args...)
	case s.App != nil && s.App.Readable:
		return AppAccessCommand(s, args...)
	}
	return restrictedCommand(s, args)
}

// restrictedCommand names a user if we are root, which we may have from the pod's runAsUser: the
// kubelet starts no restricted container that inherits it.
func restrictedCommand(s *record.Snapshot, args []string) string {
	if s.Place.UID == 0 {
		return debugCommand(s, "restricted", runAs(imageUser, imageUser), args)
	}
	return debugCommand(s, "restricted", "", args)
}

// confined reports whether the app is closed to root with SYS_PTRACE, which only a security module
// does. The runtimes' AppArmor profile lets us read no process under another profile, or under none.
func confined(s *record.Snapshot) bool {
	return !s.App.Readable && s.Place.UID == 0 && slices.Contains(s.Place.Capabilities, "SYS_PTRACE")
}

// AppAccessCommand runs with the least access that can read the app. With no app in sight,
// it adds --target, and that run's report says what more is needed.
func AppAccessCommand(s *record.Snapshot, args ...string) string {
	app := s.App
	switch {
	case !s.Place.InPod:
		return "sudo " + PodtriageCommand(s, args)
	case app == nil || app.PID == 0:
		return restrictedCommand(s, args)
	case confined(s):
		return debugCommand(s, "sysadmin", runAs(0, 0), args)
	case app.Needs == record.AccessSameIDs:
		return debugCommand(s, "restricted", runAs(app.UID, app.GID), args)
	case app.Needs == record.AccessRoot:
		return debugCommand(s, "baseline", runAs(0, app.GID), args)
	}
	return debugCommand(s, "general", runAs(0, 0), args)
}

// AccessFix is the one next step for every check that lacks access to the app. It repeats the whole
// run, so that a view can show those checks as one.
func AccessFix(s *record.Snapshot) string {
	advice := "The app has changed its IDs or holds extra capabilities, so run as root with SYS_PTRACE:"
	switch stopped := stoppedApp(s); {
	case !s.Place.InPod:
		advice = "Run as root:"
	case stopped != nil:
		return StoppedAppFix(s, stopped)
	case s.Place.HostPID && (s.App == nil || s.App.PID == 0):
		return "This pod sees all of the node's processes, and the app's was not found among them. Name it:" +
			CommandLine(RerunCommand(s, sameArgs(s)...)+" --pid PID")
	case s.App == nil || s.App.PID == 0:
		advice = "Share the app's processes with --target:"
	case confined(s):
		advice = "The app is closed even to root with SYS_PTRACE, as under AppArmor or SELinux. Only a privileged container can read it:"
	case s.App.Needs == record.AccessSameIDs:
		advice = "Run with the app's IDs:"
	case s.App.Needs == record.AccessRoot:
		advice = "Run as root, as the app does:"
	}
	return advice + CommandLine(AppAccessCommand(s, sameArgs(s)...))
}

// PipedCommand gives the output of producer to podtriage, whose args name "-" as a file.
// kubectl stops showing output when its input ends, so the pipe stays open for seconds.
func PipedCommand(s *record.Snapshot, producer string, seconds int, args ...string) string {
	command := RerunCommand(s, args...)
	if !strings.HasPrefix(command, "kubectl ") {
		return producer + " | " + command
	}
	return fmt.Sprintf("{ %s; sleep %d; } | %s", producer, seconds, command)
}

// PodFileCommand hands in the pod's spec. args must not hold --pod-file; seconds covers the run.
func PodFileCommand(s *record.Snapshot, seconds int, args ...string) string {
	return PipedCommand(s, "kubectl get pod "+PodReference(s)+" -o json", seconds, append(args[:len(args):len(args)], "--pod-file", "-")...)
}

// NodeCommand runs on this pod's node; netAdmin makes it root with NET_ADMIN, to read NAT rules.
func NodeCommand(s *record.Snapshot, netAdmin bool, args ...string) string {
	node := safetext.ShellWord(s.Place.Node)
	if s.Place.Node == "" {
		node = "NODE"
		if s.Place.Pod != "" || s.Place.PodUID != "" {
			node = PodField(s, ".spec.nodeName")
		}
	}
	profile := "--profile=general"
	if netAdmin {
		profile = "--profile=netadmin " + runAs(0, 0)
	}
	return fmt.Sprintf("kubectl debug node/%s -i %s %s -- podtriage%s", node, ImageFlags(s), profile, ShellWords(args))
}

// AnyPodCommand is for a run that is beside no app, and so cannot name the pod.
func AnyPodCommand(s *record.Snapshot, args ...string) string {
	return "kubectl debug POD -i " + ImageFlags(s) + " --target=CONTAINER --profile=restricted -- podtriage" + ShellWords(args)
}

// sameArgs are the arguments that chose this run's probe and targets.
func sameArgs(s *record.Snapshot) []string {
	var args []string
	for _, probe := range s.Request.Probes {
		args = []string{string(probe)} // node, which also connects, is the last
	}
	return append(append(args, s.Request.Targets...), s.Request.Names...)
}

func debugCommand(s *record.Snapshot, profile, custom string, args []string) string {
	target := " --target=" + AppContainer(s)
	// With hostPID all processes are in sight anyway, and an app that was not found may be down.
	if stoppedApp(s) != nil || s.Place.HostPID && s.App != nil && s.App.PID == 0 {
		target = ""
	}
	return fmt.Sprintf("kubectl debug %s -i %s%s %s -- %s", PodReference(s), ImageFlags(s), target,
		strings.TrimSpace("--profile="+profile+" "+custom), PodtriageCommand(s, args))
}

func PodtriageCommand(s *record.Snapshot, args []string) string {
	command := "podtriage" + ShellWords(args)
	if s.Request.PID != 0 {
		command += " --pid " + strconv.Itoa(s.Request.PID)
	}
	return command
}

// ImageFlags needs no pull, as this node has the image that we run from.
func ImageFlags(s *record.Snapshot) string {
	image := safetext.ShellWord(cmp.Or(s.Place.Image, "podtriage"))
	flags := "--image=" + image + " --image-pull-policy=IfNotPresent"
	if s.Place.Image != "" {
		flags += " --env=PODTRIAGE_IMAGE=" + image // for the commands that that run prints
	}
	return flags
}

func runAs(uid, gid int) string {
	context := fmt.Sprintf(`"runAsUser":%d,"runAsGroup":%d`, uid, gid)
	if uid == 0 {
		context += `,"runAsNonRoot":false`
	}
	return `--custom <(echo '{"securityContext":{` + context + `}}')`
}

// PodReference is the pod's name and namespace, as kubectl takes them.
func PodReference(s *record.Snapshot) string {
	if s.Place.Pod == "" && s.Place.PodUID != "" {
		return podByUID(s)
	}
	reference := PodName(s)
	if s.Place.Namespace != "" {
		reference += " -n " + safetext.ShellWord(s.Place.Namespace)
	}
	return reference
}

// PodName is the pod's name as one shell word, or a way to get it.
func PodName(s *record.Snapshot) string {
	if s.Place.Pod == "" && s.Place.PodUID != "" {
		return PodField(s, ".metadata.name")
	}
	return safetext.ShellWord(cmp.Or(s.Place.Pod, "POD"))
}

// podByUID is for a host-network pod, which has the node's host name and mostly its resolv.conf.
func podByUID(s *record.Snapshot) string {
	scope := "-A"
	if s.Place.Namespace != "" {
		scope = "-n " + safetext.ShellWord(s.Place.Namespace)
	}
	path := `{range .items[?(@.metadata.uid=="` + s.Place.PodUID + `")]}{.metadata.name} -n {.metadata.namespace}{end}`
	return "$(kubectl get pods " + scope + " -o jsonpath=" + safetext.ShellWord(path) + ")"
}

// AppContainer is the name of the app's container, or a way to get it.
func AppContainer(s *record.Snapshot) string {
	if s.App != nil && s.App.Container != "" {
		return safetext.ShellWord(s.App.Container)
	}
	if c := StateOf(s, ""); c != nil {
		return safetext.ShellWord(c.Name)
	}
	return PodField(s, ".spec.containers[0].name")
}

func PodField(s *record.Snapshot, path string) string {
	return fmt.Sprintf("$(kubectl get pod %s -o jsonpath='{%s}')", PodReference(s), path)
}

func ShellWords(args []string) string {
	var words strings.Builder
	for _, arg := range args {
		words.WriteString(" " + safetext.ShellWord(arg))
	}
	return words.String()
}
