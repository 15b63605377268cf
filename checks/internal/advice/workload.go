package advice

import (
	"slices"

	"podtriage/checks/internal/shared/phrase"
	"podtriage/internal/safetext"
	"podtriage/probes/record"
)

// maxPatched is how many workloads one fix changes: each of them restarts its pods.
const maxPatched = 10

// Patch is the command that changes the pod spec of workloads. They must share a namespace, and
// their kinds must keep the pod spec in the same place.
type Patch struct {
	Workloads []record.ManifestWorkload
	PodSpec   []Field
	// IntoList is for a patch that merges into a list, such as that of the containers.
	IntoList bool
}

func (Patch) isCommand() {}

func (p Patch) text(w writer) string {
	first := p.Workloads[0]
	command := w.kubectl("patch") + shellWords(phrase.References(p.Workloads))
	if first.Namespace != "" {
		command += " -n " + safetext.ShellWord(first.Namespace)
	}
	if !p.IntoList {
		command += " --type=merge"
	}
	return command + " -p " + safetext.ShellWord(Entry(InPodSpec(first.Kind, p.PodSpec...)).JSON())
}

// InPodSpec puts fields where the kind keeps its pods' spec.
func InPodSpec(kind string, fields ...Field) Field {
	spec := Object("spec", fields...)
	if kind == "Job" || Patchable(kind, false) {
		spec = Object("spec", Object("template", spec))
	}
	if kind == "CronJob" {
		spec = Object("spec", Object("jobTemplate", spec))
	}
	return spec
}

// Patchable reports whether kubectl can change the kind's pod spec. A pod's and a Job's are
// immutable, and only built-in kinds take a patch that merges into a list.
func Patchable(kind string, intoList bool) bool {
	switch kind {
	case "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "CronJob":
		return true
	case "Rollout", "DeploymentConfig":
		return !intoList
	}
	return false
}

// PatchEffect says when a patch takes hold: some kinds leave the pods that they have as they are.
func PatchEffect(workloads []record.ManifestWorkload) string {
	keepers := slices.DeleteFunc(slices.Clone(workloads), func(w record.ManifestWorkload) bool {
		return w.Kind != "ReplicaSet" && w.Kind != "ReplicationController" && w.Kind != "CronJob"
	})
	switch len(keepers) {
	case 0:
		return "restarts the pods"
	case len(workloads):
		return "changes only new pods"
	}
	return "restarts the pods, but for " + phrase.ListSome(phrase.References(keepers), len(keepers)) + " changes only new ones"
}

// LinksOff is the field of a pod's spec that turns Service links off.
func LinksOff() Field { return Bool("enableServiceLinks", false) }

// LinksOffFix turns links off, except in the workloads that are seen to use one.
func LinksOffFix(s *record.Snapshot, workloads []record.ManifestWorkload) string {
	var patched []record.ManifestWorkload
	var users []string
	for _, w := range workloads {
		switch {
		case w.UsesLink != "":
			users = append(users, phrase.Reference(w)+" uses "+w.UsesLink)
		case Patchable(w.Kind, false) && len(patched) < maxPatched:
			patched = append(patched, w)
		}
	}
	groups := patchedTogether(patched)
	effect := PatchEffect(slices.Concat(groups...))

	fix := "Turn links off in the pod's spec, unless the app reads *_SERVICE_HOST variables:" + YAML(InPodSpec("Pod", LinksOff()))
	if len(patched) == maxPatched {
		fix += "\nThis does it for the largest, and " + effect + "; lint again for the next:"
	} else if len(patched) > 0 {
		fix += "\nThis does it in the cluster, and " + effect + ":"
	}
	for _, group := range groups {
		fix += Line(s, Patch{Workloads: group, PodSpec: []Field{LinksOff()}})
	}
	if len(users) > 0 {
		fix += "\nFirst give a DNS name to what uses a link: " + phrase.ListSome(users, len(users)) + "."
	}
	return fix
}

// patchedTogether groups the workloads that one Patch can change.
func patchedTogether(workloads []record.ManifestWorkload) [][]record.ManifestWorkload {
	var groups [][]record.ManifestWorkload
	for _, w := range workloads {
		i := slices.IndexFunc(groups, func(g []record.ManifestWorkload) bool {
			return g[0].Namespace == w.Namespace && (g[0].Kind == "CronJob") == (w.Kind == "CronJob")
		})
		if i < 0 {
			groups = append(groups, []record.ManifestWorkload{w})
		} else {
			groups[i] = append(groups[i], w)
		}
	}
	return groups
}
