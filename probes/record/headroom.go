package record

// Headroom is how much of the pod's memory limit was free before the plugin added anything to it.
// A debug container lives inside that limit, so its start can get the app OOM-killed.
type Headroom struct {
	// Entered is false when the plugin did not start podtriage in the pod, for the app's safety.
	Entered bool `json:"entered"`
	// Source is empty when no figure could be had.
	Source HeadroomSource `json:"source,omitempty"`

	LimitBytes int64 `json:"limit_bytes"`
	// UsedBytes is the memory that the kernel cannot reclaim.
	UsedBytes int64 `json:"used_bytes,omitempty"`
	// UncertainBytes is further memory in use, which may or may not be reclaimable page cache.
	UncertainBytes int64 `json:"uncertain_bytes,omitempty"`
	// NeededBytes is what one debug container takes.
	NeededBytes int64 `json:"needed_bytes"`

	// Containers has the figures of each container that the source tells of.
	Containers []ContainerUse `json:"containers,omitempty"`
	// OOMKilled names a container whose last run ended in an OOM kill.
	OOMKilled string `json:"oom_killed,omitempty"`
}

// FreeBytes is the memory that is certain to be free or reclaimable.
func (r *Headroom) FreeBytes() int64 { return max(r.LimitBytes-r.UsedBytes-r.UncertainBytes, 0) }

// HeadroomSource is where a Headroom's figures come from.
type HeadroomSource string

// The sources, in the order in which they are asked.
const (
	FromKubelet    HeadroomSource = "kubelet"
	FromMetricsAPI HeadroomSource = "metrics-api"
	FromCgroup     HeadroomSource = "cgroup" // read with kubectl exec
)

// ContainerUse is one container's use, beside its limits. A figure is 0 when it is not set or not known.
type ContainerUse struct {
	Name            string `json:"name"`
	WorkingSetBytes int64  `json:"working_set_bytes"`
	LimitBytes      int64  `json:"limit_bytes,omitempty"`
	Millicores      int64  `json:"millicores,omitempty"`
	LimitMillicores int64  `json:"limit_millicores,omitempty"`
}

// LeftAlone reports whether the plugin did not start podtriage in the pod, for lack of memory.
func (s Snapshot) LeftAlone() bool { return s.Headroom != nil && !s.Headroom.Entered }
