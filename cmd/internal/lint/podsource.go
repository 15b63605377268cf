package lint

import (
	"path"
	"slices"
	"strings"

	"podtriage/internal/manifest"
	"podtriage/internal/servicelinks"
)

// podSource is what lint keeps of a pod or a workload.
type podSource struct {
	ref
	namedNamespace string // Empty when the manifest names none.
	file           string
	owner          ref
	templateHash   string
	completeness   completeness

	node    string
	pods    int
	perNode bool // A DaemonSet that does not say how many pods it has.

	links      bool
	portNames  []string // The *_PORT variables that its own names suggest.
	setsPorts  []string // The *_PORT variables that it sets itself.
	references []string // The variables that it mentions and does not set, if they look like links.

	execProbes    []execProbe
	startupProbes int
}

// completeness ranks two objects of one name, so that a Kustomize patch does not replace its base.
type completeness int

const (
	noContainers completeness = iota
	noImages
	whole
)

type execProbe struct {
	container string
	sidecar   bool
	kind      manifest.ProbeKind
	command   []string
	period    int
	port      int
}

// rate is the executions per second of one pod.
func (u *podSource) rate() (perSecond float64) {
	for _, p := range u.execProbes {
		perSecond += 1 / float64(p.period)
	}
	return perSecond
}

func sourceOfPod(pod *manifest.Pod) *podSource {
	u := sourceOfSpec("Pod", &pod.Spec)
	u.addName(servicelinks.WorkloadName(pod.Metadata.Name))
	u.templateHash = pod.Metadata.Labels["pod-template-hash"]
	if phase := pod.Status.Phase; phase == "Succeeded" || phase == "Failed" {
		u.pods = 0
	}
	return u
}

func sourceOfWorkload(w *manifest.Workload) *podSource {
	u := sourceOfSpec(w.Kind, &w.Spec.Template.Spec)
	u.addName(w.Metadata.Name)
	switch scheduled := w.Status.DesiredNumberScheduled; {
	case w.Kind == "CronJob" || w.Spec.Suspend:
		u.pods = 0
	case scheduled != nil && (*scheduled > 0 || w.Metadata.UID != ""): // Generated manifests carry a status of zeros.
		u.pods = *scheduled
	case w.Kind == "DaemonSet":
		u.perNode = true
	case w.Kind == "Job" && w.Status.StartTime != "":
		u.pods = int(w.Status.Active)
	case w.Spec.Parallelism != nil:
		u.pods = *w.Spec.Parallelism
	case w.Spec.Replicas != nil:
		u.pods = *w.Spec.Replicas
	}
	return u
}

func sourceOfSpec(kind string, spec *manifest.PodSpec) *podSource {
	u := &podSource{ref: ref{kind: kind}, node: spec.NodeName, pods: 1, links: spec.ServiceLinks()}
	for _, c := range spec.Containers {
		u.completeness = max(u.completeness, noImages)
		if c.Image != "" {
			u.completeness = whole
		}
		image, _, _ := strings.Cut(c.Image, "@")
		image, _, _ = strings.Cut(path.Base(image), ":")
		u.addName(image)
		u.addName(c.Name)
		u.addProbes(&c, false)
		u.addVariables(&c)
	}
	for _, c := range spec.InitContainers {
		if c.Sidecar() {
			u.addProbes(&c, true)
		}
		u.addVariables(&c)
	}
	return u
}

func (u *podSource) addName(name string) {
	const maxNames = 64 // Two for each container, and keeps this search short.
	if variable := servicelinks.Prefix(name) + "_PORT"; len(u.portNames) < maxNames && !slices.Contains(u.portNames, variable) {
		u.portNames = append(u.portNames, variable)
	}
}

func (u *podSource) addProbes(c *manifest.Container, sidecar bool) {
	port := 0
	if i := slices.IndexFunc(c.Ports, func(p manifest.ContainerPort) bool { return p.Protocol == "TCP" }); i >= 0 {
		port = c.Ports[i].ContainerPort
	}
	for _, p := range c.Probes() {
		switch {
		case p.Exec == nil:
		case p.Kind == manifest.Startup:
			u.startupProbes++
		default:
			u.execProbes = append(u.execProbes, execProbe{c.Name, sidecar, p.Kind, p.Exec.Command, p.PeriodSeconds, port})
		}
	}
}

func (u *podSource) addVariables(c *manifest.Container) {
	own := map[string]bool{}
	texts := slices.Concat(c.Command, c.Args)
	for _, v := range c.Env {
		own[v.Name] = true
		texts = append(texts, v.Value)
		if strings.HasSuffix(v.Name, "_PORT") {
			u.setsPorts = append(u.setsPorts, v.Name)
		}
	}
	for _, p := range c.Probes() {
		if p.Exec != nil {
			texts = append(texts, p.Exec.Command...)
		}
	}
	for _, text := range texts {
		for _, name := range mentionedVariables(text) {
			if !own[name] && (strings.Contains(name, "_PORT") || strings.HasSuffix(name, "_SERVICE_HOST")) {
				u.references = append(u.references, name)
			}
		}
	}
}

// mentionedVariables finds Kubernetes' $(NAME), and a shell's $NAME and ${NAME}.
func mentionedVariables(text string) (names []string) {
	for {
		var found bool
		_, text, found = strings.Cut(text, "$")
		if !found {
			return names
		}
		name := strings.TrimLeft(text, "({")
		text = strings.TrimLeft(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")
		names = append(names, strings.Clone(name[:len(name)-len(text)]))
	}
}
