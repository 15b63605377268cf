package remote

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"podtriage/cmd/internal/cli"
	"podtriage/internal/manifest"
	"podtriage/internal/safetext"
)

// What goes into a debug container's spec stays there for good, for all who may read the pod. So the
// arguments and the pod's probes go through kubectl exec, as one line that podtriage reads from a file.

// mask is what safetext puts in a secret's place.
const mask = "***"

// callLine is what podtriage reads from its call file.
func (j *job) callLine() []byte {
	return append(mustJSON(cli.HandedCall{Args: j.podtriageArgs(), Pod: encodePod(j.handedIn)}), '\n')
}

// mayHoldSecret goes by where secrets are put, and not by what they look like.
func (j *job) mayHoldSecret() bool {
	if slices.ContainsFunc(j.args, func(arg string) bool { return strings.Contains(arg, "://") }) {
		return true
	}
	_, had := withoutProbes(j.handedIn, func(probe *manifest.Probe, _ []manifest.EnvVar) bool {
		return probe.Exec != nil || holdsSecret(probe, nil)
	})
	return had
}

// specPod is the pod as it goes into the debug container's spec.
func (j *job) specPod() *manifest.Pod {
	if !j.streamsCall {
		return j.handedIn
	}
	bare, _ := withoutProbes(j.handedIn, func(*manifest.Probe, []manifest.EnvVar) bool { return true })
	return bare
}

// doWithoutStream prepares a job whose call must go into the spec, since kubectl exec is not to be had.
func (j *job) doWithoutStream(why string) error {
	j.streamsCall = false
	if slices.ContainsFunc(j.args, func(arg string) bool { return maskArgument(arg) != arg }) {
		return &CallError{"a URL has credentials, a query or a token, which would stay in the pod's spec, as " + why +
			"; leave that part out, or get the right to create pods/exec"}
	}
	var had bool
	if j.handedIn, had = withoutProbes(j.handedIn, holdsSecret); had {
		j.note("A probe that may hold a secret is neither named nor replayed: it would stay in the pod's spec, as " + why + ".")
	}
	return nil
}

// hideSecrets makes the job fit to print, and gives a comment for each thing that this changes.
func (j *job) hideSecrets() (comments []string) {
	j.streamsCall = j.binaries != nil
	args := slices.Clone(j.args)
	for i, arg := range args {
		j.args[i] = maskArgument(arg)
	}
	if !slices.Equal(args, j.args) {
		comments = append(comments, "# Credentials and queries in URLs are masked here. A real run sends them through kubectl exec.")
	}
	var had bool
	if j.handedIn, had = withoutProbes(j.handedIn, holdsSecret); had {
		comments = append(comments, "# A probe that may hold a secret is left out here. A real run sends it through kubectl exec.")
	}
	return comments
}

// maskArgument hides a URL's credentials and query, and what looks like a token in the rest.
func maskArgument(arg string) string {
	address, err := url.Parse(arg)
	if err != nil || !strings.Contains(arg, "://") || address.User == nil && address.RawQuery == "" {
		return safetext.MaskURLs(arg)
	}
	masked := address.Scheme + "://"
	if address.User != nil {
		masked += mask + "@"
	}
	masked += address.Host + address.EscapedPath()
	if address.RawQuery != "" {
		masked += "?" + mask
	}
	return safetext.MaskURLs(masked)
}

// withoutProbes gives a copy of the pod without the probes that match, and whether it had any.
// trimPod then drops the values that only those refer to.
func withoutProbes(pod *manifest.Pod, match func(*manifest.Probe, []manifest.EnvVar) bool) (rest *manifest.Pod, had bool) {
	if pod == nil {
		return nil, false
	}
	rest = new(*pod)
	for _, containers := range []*[]manifest.Container{&rest.Spec.Containers, &rest.Spec.InitContainers} {
		*containers = slices.Clone(*containers)
		for i := range *containers {
			c := &(*containers)[i]
			for _, probe := range []**manifest.Probe{&c.LivenessProbe, &c.ReadinessProbe, &c.StartupProbe} {
				if *probe != nil && match(*probe, c.Env) {
					*probe = nil
					had = true
				}
			}
		}
	}
	return rest, had
}

// holdsSecret is true of a probe with a header of its own, a query, a variable's value, or what looks like a secret.
func holdsSecret(probe *manifest.Probe, env []manifest.EnvVar) bool {
	if get := probe.HTTPGet; get != nil {
		mayBeSecret := func(h manifest.HTTPHeader) bool {
			return !slices.Contains([]string{"host", "accept", "user-agent", "x-forwarded-proto"}, strings.ToLower(h.Name))
		}
		return strings.Contains(get.Path, "?") || safetext.MaskURL(get.Path) != get.Path ||
			slices.ContainsFunc(get.HTTPHeaders, mayBeSecret)
	}
	if probe.Exec == nil {
		return false
	}
	command := strings.Join(probe.Exec.Command, " ")
	for _, variable := range env {
		_, notAPort := strconv.ParseUint(variable.Value, 10, 16)
		isPort := notAPort == nil && strings.HasSuffix(variable.Name, "PORT")
		if strings.Contains(command, "$("+variable.Name+")") && variable.Value != "" && !isPort {
			return true
		}
	}
	return strings.Contains(safetext.MaskCommand(probe.Exec.Command), mask)
}
