package record

import "slices"

// PluginVariable holds a Plugin as JSON, in a container that the plugin made.
const PluginVariable = "PODTRIAGE_PLUGIN"

// Plugin is what the kubectl plugin knows of a run that it made.
type Plugin struct {
	// These are set only if the user gave them.
	Kubeconfig string `json:"kubeconfig,omitempty"`
	Context    string `json:"context,omitempty"`
	Namespace  string `json:"namespace,omitempty"`
	Image      string `json:"image,omitempty"`
	BaseImage  string `json:"base_image,omitempty"`
	PullPolicy string `json:"pull_policy,omitempty"`
	Privileged bool   `json:"privileged,omitempty"`

	// PtraceForbiddenBy names the policy that admits no container with SYS_PTRACE, where the app's stacks take one.
	PtraceForbiddenBy string `json:"ptrace_forbidden_by,omitempty"`

	// AppImage is true when podtriage ran in a container of the app's own image.
	AppImage bool `json:"app_image,omitempty"`
}

// ClusterFlags lead kubectl to the cluster of the run. A nil Plugin has none.
func (p *Plugin) ClusterFlags() []string {
	if p == nil {
		return nil
	}
	return append(given("kubeconfig", p.Kubeconfig), given("context", p.Context)...)
}

// ImageFlags make another run of the plugin use the same image. A nil Plugin has none.
func (p *Plugin) ImageFlags() []string {
	if p == nil {
		return nil
	}
	return slices.Concat(given("image", p.Image), given("base-image", p.BaseImage), given("image-pull-policy", p.PullPolicy))
}

func given(flag, value string) []string {
	if value == "" {
		return nil
	}
	return []string{"--" + flag + "=" + value}
}

// RefusedStart is a debug container that the kernel refused to start, with "argument list too long". No sensor ran, so
// the plugin records this instead.
type RefusedStart struct {
	Container string `json:"container"`
	Message   string `json:"message"` // the runtime's
	// OwnBytes is an upper bound on the container's own path, arguments and variables, without the Service links.
	OwnBytes int `json:"own_bytes"`
	// LinksOff is true when the pod has turned Service links off.
	LinksOff bool `json:"links_off,omitempty"`
	// Links is what the namespace's Services give a new container. ListError says why they are not known.
	Links     *ManifestNamespace `json:"links,omitempty"`
	ListError string             `json:"list_error,omitempty"`
}
