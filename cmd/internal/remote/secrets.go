package remote

import (
	"slices"
	"strings"

	"podtriage/internal/manifest"
	"podtriage/internal/safetext"
)

// mask is what safetext puts in a secret's place.
const mask = "***"

// withoutSecrets gives the pod without the probes that seem to hold a secret, and whether it had any.
// trimPod then drops the values that only those refer to.
func withoutSecrets(pod *manifest.Pod) (clean *manifest.Pod, had bool) {
	clean = new(*pod)
	for _, containers := range []*[]manifest.Container{&clean.Spec.Containers, &clean.Spec.InitContainers} {
		*containers = slices.Clone(*containers)
		for i := range *containers {
			c := &(*containers)[i]
			for _, probe := range []**manifest.Probe{&c.LivenessProbe, &c.ReadinessProbe, &c.StartupProbe} {
				if *probe != nil && holdsSecret(*probe, c.Env) {
					*probe = nil
					had = true
				}
			}
		}
	}
	return clean, had
}

func holdsSecret(probe *manifest.Probe, env []manifest.EnvVar) bool {
	if get := probe.HTTPGet; get != nil {
		secretHeader := func(h manifest.HTTPHeader) bool { return safetext.MaskHeader(h.Name, h.Value) != h.Value }
		return safetext.MaskURL(get.Path) != get.Path || slices.ContainsFunc(get.HTTPHeaders, secretHeader)
	}
	if probe.Exec == nil {
		return false
	}
	command := slices.Clone(probe.Exec.Command)
	for _, variable := range env {
		reference := "$(" + variable.Name + ")"
		setting := variable.Name + "=" + variable.Value
		for i, word := range command {
			if strings.Contains(word, reference) && safetext.MaskText(setting) != setting {
				return true
			}
			command[i] = strings.ReplaceAll(word, reference, variable.Value)
		}
	}
	return strings.Contains(safetext.MaskCommand(command), mask)
}

// hideSecrets makes the job fit to print, and gives a comment for each thing that this changes.
func (r *Runner) hideSecrets(j *job) (comments []string) {
	args := slices.Clone(j.args)
	for i, arg := range args {
		j.args[i] = safetext.MaskURLs(arg)
	}
	if !slices.Equal(args, j.args) {
		comments = append(comments, "# The secrets in URLs are masked here. Put them back before you run this.")
	}
	if j.Pod == nil {
		return comments
	}
	if clean, had := withoutSecrets(r.podToHandIn(j)); had {
		j.handedIn = encodePod(clean)
		comments = append(comments, "# A probe that holds a secret is left out of PODTRIAGE_POD here. A real run hands it in.")
	}
	return comments
}
