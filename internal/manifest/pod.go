package manifest

import (
	"cmp"
	"slices"

	"podtriage/internal/traffic"
)

// Metadata is the part of an object's metadata that podtriage uses.
type Metadata struct {
	Name              string            `json:"name,omitempty"`
	GenerateName      string            `json:"generateName,omitempty"`
	Namespace         string            `json:"namespace,omitempty"`
	UID               string            `json:"uid,omitempty"`
	Labels            map[string]string `json:"labels,omitempty"`
	Annotations       map[string]string `json:"annotations,omitempty"`
	OwnerReferences   []OwnerReference  `json:"ownerReferences,omitempty"`
	CreationTimestamp string            `json:"creationTimestamp,omitempty"`
	DeletionTimestamp string            `json:"deletionTimestamp,omitempty"`
}

// OwnerReference names an object that another belongs to.
type OwnerReference struct {
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	Controller bool   `json:"controller,omitempty"`
}

// Controller returns the owner that manages the object.
func (m *Metadata) Controller() (OwnerReference, bool) {
	for _, owner := range m.OwnerReferences {
		if owner.Controller {
			return owner, true
		}
	}
	return OwnerReference{}, false
}

// Pod is a Kubernetes Pod. It marshals to JSON that ParsePod reads back.
// Its text is as the file had it: neither masked nor escaped.
type Pod struct {
	APIVersion string    `json:"apiVersion"`
	Kind       string    `json:"kind"`
	Metadata   Metadata  `json:"metadata"`
	Spec       PodSpec   `json:"spec"`
	Status     PodStatus `json:"status,omitzero"`
}

// PodSpec describes a pod, or the pods of a workload.
type PodSpec struct {
	NodeName              string          `json:"nodeName,omitempty"`
	HostNetwork           bool            `json:"hostNetwork,omitempty"`
	HostPID               bool            `json:"hostPID,omitempty"`
	ShareProcessNamespace bool            `json:"shareProcessNamespace,omitempty"`
	EnableServiceLinks    *bool           `json:"enableServiceLinks,omitempty"`
	SecurityContext       SecurityContext `json:"securityContext,omitzero"`
	Resources             Resources       `json:"resources,omitzero"`
	InitContainers        []Container     `json:"initContainers,omitempty"`
	Containers            []Container     `json:"containers"`
	EphemeralContainers   []Container     `json:"ephemeralContainers,omitempty"`

	TerminationGracePeriodSeconds *int `json:"terminationGracePeriodSeconds,omitempty"`
}

// ServiceLinks reports whether the kubelet injects Service links, as it does by default.
func (s *PodSpec) ServiceLinks() bool {
	return s.EnableServiceLinks == nil || *s.EnableServiceLinks
}

// LongRunning returns the containers, then the sidecars: all that can have probes.
func (s *PodSpec) LongRunning() []Container {
	all := slices.Clone(s.Containers)
	for _, c := range s.InitContainers {
		if c.Sidecar() {
			all = append(all, c)
		}
	}
	return all
}

// SharedMemoryLimit is the pod-level memory limit if its containers' limits add up to more, and otherwise 0.
func (s *PodSpec) SharedMemoryLimit() int64 {
	limit, containers := s.Resources.Limits.Memory.Value(), s.LongRunning()
	var promised int64
	for _, c := range containers {
		promised += cmp.Or(c.Resources.Limits.Memory.Value(), limit)
	}
	if promised <= limit {
		return 0
	}
	return limit
}

// SecurityContext is a pod's or a container's. A nil field is not set.
type SecurityContext struct {
	RunAsUser                *int64       `json:"runAsUser,omitempty"`
	RunAsGroup               *int64       `json:"runAsGroup,omitempty"`
	RunAsNonRoot             *bool        `json:"runAsNonRoot,omitempty"`
	Privileged               *bool        `json:"privileged,omitempty"`
	AllowPrivilegeEscalation *bool        `json:"allowPrivilegeEscalation,omitempty"`
	Capabilities             Capabilities `json:"capabilities,omitzero"`
}

// Capabilities are those added to and dropped from the runtime's default set.
type Capabilities struct {
	Add  []string `json:"add,omitempty"`
	Drop []string `json:"drop,omitempty"`
}

// Container is an ordinary, init or ephemeral container.
type Container struct {
	Name            string          `json:"name"`
	Image           string          `json:"image,omitempty"`
	Command         []string        `json:"command,omitempty"`
	Args            []string        `json:"args,omitempty"`
	Env             []EnvVar        `json:"env,omitempty"`
	EnvFrom         []EnvSource     `json:"envFrom,omitempty"`
	Ports           []ContainerPort `json:"ports,omitempty"`
	Resources       Resources       `json:"resources,omitzero"`
	VolumeMounts    []VolumeMount   `json:"volumeMounts,omitempty"`
	RestartPolicy   string          `json:"restartPolicy,omitempty"`
	SecurityContext SecurityContext `json:"securityContext,omitzero"`
	LivenessProbe   *Probe          `json:"livenessProbe,omitempty"`
	ReadinessProbe  *Probe          `json:"readinessProbe,omitempty"`
	StartupProbe    *Probe          `json:"startupProbe,omitempty"`
}

// Sidecar reports whether an init container keeps running beside the app.
func (c *Container) Sidecar() bool { return c.RestartPolicy == "Always" }

// Port returns the number of a probe's port, looking a name up as the kubelet does.
func (c *Container) Port(port IntOrString) (int, bool) {
	for _, p := range c.Ports {
		if port.Name != "" && p.Name == port.Name {
			return p.ContainerPort, true
		}
	}
	number, err := traffic.ParsePort(port.String()) // the kubelet also takes a name that is all digits
	return int(number), err == nil
}

// EnvVar is one of a container's own variables. Value is empty when it comes from elsewhere.
type EnvVar struct {
	Name      string       `json:"name"`
	Value     string       `json:"value,omitempty"`
	ValueFrom EnvVarSource `json:"valueFrom,omitzero"`
}

// EnvVarSource tells whether a variable's value comes from a Secret.
type EnvVarSource struct {
	SecretKeyRef *struct{} `json:"secretKeyRef,omitempty"`
}

// EnvSource is a ConfigMap or Secret that gives a container variables.
type EnvSource struct {
	Prefix    string    `json:"prefix,omitempty"`
	SecretRef *struct{} `json:"secretRef,omitempty"`
}

// ContainerPort is a port that a container declares.
type ContainerPort struct {
	Name          string `json:"name,omitempty"`
	ContainerPort int    `json:"containerPort"`
	Protocol      string `json:"protocol,omitempty"`
}

// VolumeMount is where a container has one of the pod's volumes.
type VolumeMount struct {
	Name      string `json:"name"`
	MountPath string `json:"mountPath"`
}

// Resources holds a container's or a pod's requests and limits.
type Resources struct {
	Requests Limits `json:"requests,omitzero"`
	Limits   Limits `json:"limits,omitzero"`
}

// Limits are empty where there is none.
type Limits struct {
	CPU    Quantity `json:"cpu,omitempty"`
	Memory Quantity `json:"memory,omitempty"`
}

// PodStatus is what the kubelet last reported.
type PodStatus struct {
	Phase                      string            `json:"phase,omitempty"`
	Reason                     string            `json:"reason,omitempty"`
	Message                    string            `json:"message,omitempty"`
	PodIP                      string            `json:"podIP,omitempty"`
	PodIPs                     []PodIP           `json:"podIPs,omitempty"`
	Conditions                 []PodCondition    `json:"conditions,omitempty"`
	InitContainerStatuses      []ContainerStatus `json:"initContainerStatuses,omitempty"`
	ContainerStatuses          []ContainerStatus `json:"containerStatuses,omitempty"`
	EphemeralContainerStatuses []ContainerStatus `json:"ephemeralContainerStatuses,omitempty"`
}

// PodCondition is one of a pod's conditions, and since when it has had its status.
type PodCondition struct {
	Type               string `json:"type"`
	Status             string `json:"status"`
	LastTransitionTime string `json:"lastTransitionTime,omitempty"`
}

// PodIP is one of a pod's addresses.
type PodIP struct {
	IP string `json:"ip"`
}

// ContainerStatus is the state of one container.
type ContainerStatus struct {
	Name         string         `json:"name"`
	Ready        bool           `json:"ready,omitempty"`
	Started      bool           `json:"started,omitempty"` // its startup probe, if any, has passed
	RestartCount int            `json:"restartCount,omitempty"`
	State        ContainerState `json:"state,omitzero"`
	LastState    ContainerState `json:"lastState,omitzero"`
	Resources    Resources      `json:"resources,omitzero"` // those in force, after any resize
	User         ContainerUser  `json:"user,omitzero"`
}

// ContainerUser is who the container started as; only newer runtimes report it.
type ContainerUser struct {
	Linux *LinuxUser `json:"linux,omitempty"`
}

// LinuxUser is a user and group ID.
type LinuxUser struct {
	UID int64 `json:"uid"`
	GID int64 `json:"gid"`
}

// ContainerState has at most one field set.
type ContainerState struct {
	Waiting    *StateDetail `json:"waiting,omitempty"`
	Running    *StateDetail `json:"running,omitempty"`
	Terminated *StateDetail `json:"terminated,omitempty"`
}

// StateDetail says why a container is in its state.
type StateDetail struct {
	Reason     string `json:"reason,omitempty"`
	Message    string `json:"message,omitempty"`
	StartedAt  string `json:"startedAt,omitempty"`
	FinishedAt string `json:"finishedAt,omitempty"`
	ExitCode   int    `json:"exitCode,omitempty"`
}

// setDefaults fills in what the API server would, so that a manifest and a live pod read alike.
func (s *PodSpec) setDefaults() {
	for _, containers := range [][]Container{s.InitContainers, s.Containers} {
		for i := range containers {
			c := &containers[i]
			for j := range c.Ports {
				c.Ports[j].Protocol = cmp.Or(c.Ports[j].Protocol, defaultProtocol)
			}
			for _, p := range c.Probes() {
				p.setDefaults()
			}
		}
	}
}
