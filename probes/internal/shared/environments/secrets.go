package environments

import (
	"slices"
	"strings"

	"podtriage/internal/manifest"
	"podtriage/internal/safetext"
	"podtriage/probes/internal/run"
	"podtriage/probes/record"
)

// Secrets is what the environments hold under a secret's name, inside a URL or DSN, or from a Secret.
func Secrets(in *run.Inputs) (secrets safetext.Secrets) {
	app := appSpec(in)
	for _, source := range slices.Backward(Read(in)) {
		for i, entry := range source.Entries {
			if source.Links.IsLink[i] || strings.HasPrefix(entry, "PODTRIAGE_") {
				continue
			}
			name, value, _ := strings.Cut(entry, "=")
			secrets = secrets.WithVariable(name, value)
			if source.Origin != record.OriginSelf && mayComeFromSecret(app, name, value) {
				secrets = secrets.With(value)
			}
		}
	}
	return secrets
}

// appSpec is empty without a pod file.
func appSpec(in *run.Inputs) manifest.Container {
	if in.Pod == nil || in.App == nil {
		return manifest.Container{}
	}
	for _, container := range in.Pod.Spec.LongRunning() {
		if container.Name == in.App.Container || in.App.Container == "" {
			return container
		}
	}
	return manifest.Container{}
}

// mayComeFromSecret suspects all that the spec does not name, when envFrom takes in a whole Secret.
// It spares what images and runtimes set: paths and the host's name.
func mayComeFromSecret(container manifest.Container, name, value string) bool {
	if at := slices.IndexFunc(container.Env, func(v manifest.EnvVar) bool { return v.Name == name }); at >= 0 {
		return container.Env[at].ValueFrom.SecretKeyRef != nil
	}
	return name != "HOSTNAME" && !strings.HasPrefix(value, "/") &&
		slices.ContainsFunc(container.EnvFrom, func(from manifest.EnvSource) bool {
			return from.SecretRef != nil && strings.HasPrefix(name, from.Prefix)
		})
}
