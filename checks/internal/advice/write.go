package advice

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"podtriage/internal/debugprofile"
	"podtriage/internal/safetext"
	"podtriage/probes/record"
)

// Text writes a command for bash or zsh, to suit the run that s records.
func Text(s *record.Snapshot, command Command) string { return command.text(writer{s}) }

// writer writes commands to suit the run that a snapshot records: its pod, its access and its cluster.
type writer struct{ *record.Snapshot }

// kubectl starts every call of kubectl. After a run by the plugin it names that run's cluster,
// since a pasted command would otherwise act on the current context.
func (w writer) kubectl(verb string) string {
	return "kubectl " + verb + shellWords(w.Plugin.ClusterFlags())
}

func (r Run) text(w writer) string {
	w = r.targeting(w)
	if w.Plugin != nil {
		return r.throughPlugin(w)
	}
	args := r.Args
	input := r.Input
	if r.PodSpec {
		args = slices.Concat(args, []string{"--pod-file", "-"})
		input = PodSpec()
	}
	command := w.podtriageAt(r.Where, args)
	if r.AskPID {
		command += " --pid PID"
	}
	switch {
	case input == nil:
		return command
	case InDebugContainer(w.Snapshot):
		// kubectl debug stops showing output when its input ends, so the pipe stays open.
		return fmt.Sprintf("{ %s; sleep %d; } | %s", input.text(w), r.Seconds, command)
	}
	return input.text(w) + " | " + command
}

// targeting returns a writer for the pod, container and process that r is to examine.
func (r Run) targeting(w writer) writer {
	s := *w.Snapshot
	if r.NoPID || r.Container != nil {
		s.Request.PID = 0
	}
	if r.Container == nil {
		return writer{&s}
	}
	s.App = &record.App{Container: r.Container.Name}
	if r.Container.Pod != "" {
		s.Place = record.Place{InPod: true, Pod: r.Container.Pod, Namespace: r.Container.Namespace, Image: s.Place.Image}
		s.Containers = nil
	}
	return writer{&s}
}

// podtriageAt writes the command that runs podtriage in a place.
func (w writer) podtriageAt(where Where, args []string) string {
	bare := "podtriage" + shellWords(args)
	samePID := bare
	if w.Request.PID != 0 {
		samePID += " --pid " + strconv.Itoa(w.Request.PID)
	}
	profile, inDebugContainer := w.profileAt(where)
	access := profileFlags(profile)
	switch {
	case where == OnNode, where == OnNodeAsAdmin, where == Here && inDebugContainer && w.ranOnNode():
		return w.debug("node/"+w.node(), access, bare)
	case where == BesideSomeApp:
		return w.debug("POD", "--target=CONTAINER "+access, bare)
	case where == InServerPod:
		return w.debug("SERVER_POD", access, bare)
	case inDebugContainer:
		return w.debugPod(access, samePID)
	case where == Here:
		return samePID
	case where == WithAppAccess:
		return "sudo " + samePID
	case where == InAppNetwork:
		return fmt.Sprintf("sudo nsenter --net --target %d %s", w.App.PID, samePID)
	case where == AsRoot:
		return "sudo " + bare
	case where == WithPlugin:
		return w.pluginCall(args)
	}
	return bare
}

// profileAt gives the debug profile for a run in that place, or false if the run needs no kubectl debug.
func (w writer) profileAt(where Where) (debugprofile.Profile, bool) {
	again := where == Here && InDebugContainer(w.Snapshot)
	switch {
	case where == OnNode, again && w.ranOnNode():
		return debugprofile.Profile{Name: debugprofile.General}, true
	case where == OnNodeAsAdmin:
		return debugprofile.ForNATRules(), true
	case where == BesideSomeApp, where == InServerPod:
		return debugprofile.Profile{Name: debugprofile.Restricted}, true
	case where == WithAppAccess && w.Place.InPod, again && w.App != nil && w.App.Readable:
		return w.appAccess(), true
	case again:
		return w.leastAccess(), true
	}
	return debugprofile.Profile{}, false
}

func (w writer) ranOnNode() bool { return w.Place.HostPID && w.Place.HostNetwork && w.App == nil }

func (w writer) debugPod(access, command string) string {
	// With hostPID all processes are in sight anyway, and an app that was not found may be down.
	appMayBeDown := w.Place.HostPID && w.App != nil && w.App.PID == 0
	if stoppedApp(w.Snapshot) == nil && !appMayBeDown {
		access = "--target=" + w.appContainer() + " " + access
	}
	return w.debug(w.pod(), access, command)
}

func (w writer) debug(object, access, command string) string {
	return fmt.Sprintf("%s %s -i %s %s -- %s", w.kubectl("debug"), object, w.imageFlags(), access, command)
}

func (l Lint) text(w writer) string {
	if w.Plugin != nil {
		return l.throughPlugin(w)
	}
	objects := l.Kinds + " -A"
	switch {
	case l.Kinds == "":
		objects = "pod " + w.pod()
	case l.Namespace != "":
		objects = l.Kinds + " -n " + safetext.ShellWord(l.Namespace)
	}
	return w.kubectl("get") + " " + objects + " -o json | podtriage lint -"
}

// text says in a comment where a tool has to run, as it would mislead on the user's own machine.
func (t Tool) text(w writer) string {
	pod := "pod " + cmp.Or(w.Place.Pod, "POD")
	switch {
	case !w.Place.InPod:
		return t.Line
	case t.Where == OnNode || t.Where == OnNodeAsAdmin || w.ranOnNode():
		return t.Line + "  # on " + cmp.Or(w.namedNode(), "the pod's node")
	case t.Where == WithAppAccess:
		return t.Line + "  # in " + pod + ", from kubectl debug with --target"
	}
	return t.Line + "  # in " + pod
}

func (w writer) namedNode() string {
	if w.Place.Node == "" {
		return ""
	}
	return "node " + w.Place.Node
}

func (k kubectlCall) text(w writer) string {
	var parts []any
	for _, part := range k.parts {
		parts = append(parts, part.text(w))
	}
	return w.kubectl(k.verb) + " " + fmt.Sprintf(k.rest, parts...)
}

func (line verbatim) text(writer) string { return string(line) }

func (word Word) text(writer) string { return safetext.ShellWord(string(word)) }

func shellWords(args []string) string {
	var words strings.Builder
	for _, arg := range args {
		words.WriteString(" " + safetext.ShellWord(arg))
	}
	return words.String()
}
