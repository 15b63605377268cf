package advice

import (
	"cmp"
	"fmt"

	"podtriage/internal/safetext"
)

func (n Name) text(w writer) string {
	switch n {
	case PodName:
		return w.podName()
	case Namespace:
		if w.Place.Namespace == "" {
			return w.podField(".metadata.namespace")
		}
		return safetext.ShellWord(w.Place.Namespace)
	case Node:
		return w.node()
	case AppContainer:
		return w.appContainer()
	}
	return w.pod()
}

// knownByUID reports whether only the pod's UID is known, as in a host-network pod, whose host name is the node's.
func (w writer) knownByUID() bool { return w.Place.Pod == "" && w.Place.PodUID != "" }

func (w writer) pod() string {
	switch {
	case w.knownByUID():
		return w.podByUID()
	case w.Place.Namespace == "":
		return w.podName()
	}
	return w.podName() + " -n " + safetext.ShellWord(w.Place.Namespace)
}

func (w writer) podName() string {
	if w.knownByUID() {
		return w.podField(".metadata.name")
	}
	return safetext.ShellWord(cmp.Or(w.Place.Pod, "POD"))
}

func (w writer) podByUID() string {
	scope := "-A"
	if w.Place.Namespace != "" {
		scope = "-n " + safetext.ShellWord(w.Place.Namespace)
	}
	path := `{range .items[?(@.metadata.uid=="` + w.Place.PodUID + `")]}{.metadata.name} -n {.metadata.namespace}{end}`
	return fmt.Sprintf("$(%s pods %s -o jsonpath=%s)", w.kubectl("get"), scope, safetext.ShellWord(path))
}

func (w writer) node() string {
	switch {
	case w.Place.Node != "":
		return safetext.ShellWord(w.Place.Node)
	case w.Place.Pod != "" || w.Place.PodUID != "":
		return w.podField(".spec.nodeName")
	}
	return "NODE"
}

func (w writer) appContainer() string {
	if w.App != nil && w.App.Container != "" {
		return safetext.ShellWord(w.App.Container)
	}
	if c := StateOf(w.Snapshot, ""); c != nil {
		return safetext.ShellWord(c.Name)
	}
	return w.podField(".spec.containers[0].name")
}

func (w writer) podField(path string) string {
	return fmt.Sprintf("$(%s pod %s -o jsonpath='{%s}')", w.kubectl("get"), w.pod(), path)
}

// imageFlags names the image that podtriage runs from, which this node need not pull again.
func (w writer) imageFlags() string {
	image := safetext.ShellWord(cmp.Or(w.Place.Image, "podtriage"))
	flags := "--image=" + image + " --image-pull-policy=IfNotPresent"
	if w.Place.Image != "" {
		flags += " --env=PODTRIAGE_IMAGE=" + image // for the commands that the next run prints
	}
	return flags
}
