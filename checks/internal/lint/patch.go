package lint

import (
	"encoding/json"
	"slices"
	"strings"

	"podtriage/checks/internal/advice"
	"podtriage/internal/safetext"
	"podtriage/probes/record"
)

// lintMaxPatched is how many workloads one command changes: each of them restarts its pods.
const lintMaxPatched = 10

// lintField is a field of a patch, which is printed as JSON for kubectl or as YAML for a file.
type lintField struct {
	key string
	// One of these is set.
	value   string // JSON, which YAML reads too
	fields  []lintField
	entries [][]lintField // of a list
}

func lintText(key, text string) lintField {
	value, _ := json.Marshal(text)
	return lintField{key: key, value: string(value)}
}

func lintJSON(fields []lintField) string {
	members := make([]string, len(fields))
	for i, f := range fields {
		switch {
		case f.entries != nil:
			entries := make([]string, len(f.entries))
			for j, entry := range f.entries {
				entries[j] = lintJSON(entry)
			}
			f.value = "[" + strings.Join(entries, ",") + "]"
		case f.value == "":
			f.value = lintJSON(f.fields)
		}
		members[i] = `"` + f.key + `":` + f.value
	}
	return "{" + strings.Join(members, ",") + "}"
}

// lintYAML keeps nulls: in a patch they remove a field, and in a manifest they mean that it is absent.
func lintYAML(fields []lintField) (lines []string) {
	for _, f := range fields {
		lines = append(lines, strings.TrimSpace(f.key+": "+f.value))
		for _, line := range lintYAML(f.fields) {
			lines = append(lines, "  "+line)
		}
		for _, entry := range f.entries {
			lead := "- "
			for _, line := range lintYAML(entry) {
				lines, lead = append(lines, lead+line), "  "
			}
		}
	}
	return lines
}

// lintFragment is literal text for a Fix.
func lintFragment(fields []lintField) string { return "\n  " + strings.Join(lintYAML(fields), "\n  ") }

// lintInPodSpec puts fields where the kind keeps its pods' spec.
func lintInPodSpec(kind string, fields ...lintField) []lintField {
	path := []string{"spec"}
	if kind == "CronJob" {
		path = []string{"spec", "jobTemplate", "spec", "template", "spec"}
	} else if kind == "Job" || lintPatchable(kind, false) {
		path = []string{"spec", "template", "spec"}
	}
	for _, key := range slices.Backward(path) {
		fields = []lintField{{key: key, fields: fields}}
	}
	return fields
}

// lintPatchable reports whether kubectl can change the kind's pod spec. A pod's and a Job's are
// immutable, and only built-in kinds take a patch that merges into a list, such as of containers.
func lintPatchable(kind string, intoList bool) bool {
	switch kind {
	case "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "CronJob":
		return true
	case "Rollout", "DeploymentConfig":
		return !intoList
	}
	return false
}

// lintPatchEffect says when a patch takes hold: some kinds leave the pods that they have as they are.
func lintPatchEffect(workloads []record.ManifestWorkload) string {
	keepers := slices.DeleteFunc(slices.Clone(workloads), func(w record.ManifestWorkload) bool {
		return w.Kind != "ReplicaSet" && w.Kind != "ReplicationController" && w.Kind != "CronJob"
	})
	switch len(keepers) {
	case 0:
		return "restarts the pods"
	case len(workloads):
		return "changes only new pods"
	}
	return "restarts the pods, but for " + lintList(lintReferences(keepers), len(keepers)) + " changes only new ones"
}

// lintPatchCommand patches workloads of one namespace whose kinds keep the pod spec in the same place.
func lintPatchCommand(workloads []record.ManifestWorkload, intoList bool, fields ...lintField) string {
	command := "kubectl patch" + advice.ShellWords(lintReferences(workloads))
	if namespace := workloads[0].Namespace; namespace != "" {
		command += " -n " + safetext.ShellWord(namespace)
	}
	if !intoList {
		command += " --type=merge"
	}
	return advice.CommandLine(command + " -p " + safetext.ShellWord(lintJSON(lintInPodSpec(workloads[0].Kind, fields...))))
}

// lintLinksOffFix turns links off, except in the workloads that are seen to use one.
func lintLinksOffFix(workloads []record.ManifestWorkload) string {
	off := lintField{key: "enableServiceLinks", value: "false"}
	var groups [][]record.ManifestWorkload
	var users []string
	patched := 0
	for _, w := range workloads {
		if w.UsesLink != "" {
			users = append(users, lintReference(w)+" uses "+w.UsesLink)
			continue
		}
		if !lintPatchable(w.Kind, false) || patched == lintMaxPatched {
			continue
		}
		i := slices.IndexFunc(groups, func(g []record.ManifestWorkload) bool {
			return g[0].Namespace == w.Namespace && (g[0].Kind == "CronJob") == (w.Kind == "CronJob")
		})
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i], patched = append(groups[i], w), patched+1
	}
	fix := "Turn links off in the pod's spec, unless the app reads *_SERVICE_HOST variables:" + lintFragment(lintInPodSpec("Pod", off))
	if effect := lintPatchEffect(slices.Concat(groups...)); patched == lintMaxPatched {
		fix += "\nThis does it for the largest, and " + effect + "; lint again for the next:"
	} else if patched > 0 {
		fix += "\nThis does it in the cluster, and " + effect + ":"
	}
	for _, group := range groups {
		fix += lintPatchCommand(group, false, off)
	}
	if len(users) > 0 {
		fix += "\nFirst give a DNS name to what uses a link: " + lintList(users, len(users)) + "."
	}
	return fix
}
