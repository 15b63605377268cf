package execprobe

// What one probe costs the node in CPU, outside the pod, as measured with containerd 1.6 and
// runc 1.1. No pod can see it, so whatever rests on these figures is labelled an estimate.
const (
	ExecProbeNodeMs = 35
	HTTPProbeNodeMs = 1
)

const (
	// BusyNodeExecs a second cost the node about a sixth of a core before the commands do anything.
	BusyNodeExecs = 5
)
