package advice

import (
	"cmp"
	"slices"
	"strconv"

	"podtriage/internal/safetext"
)

// throughPlugin writes a run for a user of the plugin, which finds the access and the pod's spec by itself.
func (r Run) throughPlugin(w writer) string {
	switch {
	case r.Input != nil: // the plugin hands in no file
		return r.Input.text(w) + " | podtriage" + shellWords(r.Args)
	case r.Where == Anywhere:
		return "podtriage" + shellWords(r.Args)
	case r.Where == WithPlugin:
		return w.pluginCall(r.Args)
	case r.Where == BesideSomeApp:
		return w.pluginRun("POD"+namespaceFlag(w.Plugin.Namespace), shellWords(r.Args))
	case r.Where == InServerPod:
		return w.pluginRun("SERVER_POD"+namespaceFlag(w.namespace()), shellWords(r.Args))
	case r.Where == OnNode || r.Where == OnNodeAsAdmin || w.ranOnNode():
		args := r.Args
		if len(args) > 0 && args[0] == "node" { // the plugin's default there
			args = args[1:]
		}
		return w.pluginRun("node/"+w.node()+namespaceFlag(w.Plugin.Namespace), shellWords(args))
	}
	target := w.pod()
	if w.App != nil && w.App.Container != "" && len(w.Containers) != 1 || len(w.Containers) > 1 {
		target += " -c " + w.appContainer()
	}
	if w.App != nil && (blockedBySecurityModule(w.Snapshot) && r.Where == WithAppAccess || w.Plugin.Privileged) {
		target += " --privileged"
	}
	args := shellWords(r.Args)
	if r.AskPID {
		args += " --pid PID"
	} else if w.Request.PID != 0 {
		args += " --pid " + strconv.Itoa(w.Request.PID)
	}
	return w.pluginRun(target, args)
}

func (w writer) pluginRun(target, args string) string {
	command := "kubectl podtriage " + target + shellWords(w.Plugin.ClusterFlags()) + shellWords(w.Plugin.ImageFlags())
	if args != "" {
		command += " --" + args
	}
	return command
}

// pluginCall writes a call of the plugin, and adds this run's namespace and cluster if args lack them.
func (w writer) pluginCall(args []string) string {
	own := args
	var passed []string
	if at := slices.Index(args, "--"); at >= 0 {
		own = args[:at]
		passed = args[at+1:]
	}
	words := shellWords(own)[1:]
	if !slices.Contains(own, "-n") && !slices.Contains(own, "-A") {
		words += namespaceFlag(w.namespace())
	}
	if own[0] == "lint" { // it starts no container
		return "kubectl podtriage " + words + shellWords(w.Plugin.ClusterFlags())
	}
	return w.pluginRun(words, shellWords(passed))
}

func (l Lint) throughPlugin(w writer) string {
	switch {
	case l.Kinds == "":
		return w.pluginCall([]string{"lint"})
	case l.Namespace == "":
		return w.pluginCall([]string{"lint", "-A"})
	}
	return w.pluginCall([]string{"lint", "-n", l.Namespace})
}

func (w writer) namespace() string {
	if w.Plugin == nil {
		return w.Place.Namespace
	}
	return cmp.Or(w.Place.Namespace, w.Plugin.Namespace)
}

func namespaceFlag(namespace string) string {
	if namespace == "" {
		return ""
	}
	return " -n " + safetext.ShellWord(namespace)
}
