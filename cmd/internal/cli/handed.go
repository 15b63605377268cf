package cli

import "time"

// CallFileFlag and a path are podtriage's only argument when the plugin sends the real ones
// through kubectl exec. They may hold secrets, which in a container's spec would stay for good.
const CallFileFlag = "--call-file="

// HandedCall is the one line of JSON in that file.
type HandedCall struct {
	Args []string `json:"args"`
	// Pod takes the place of PodVariable.
	Pod string `json:"pod,omitempty"`
}

// Deadline is how long a run may take, however short of CPU or memory it is. runs is as for PodArgs.
func (c *Call) Deadline(runs int) time.Duration {
	if c.Options.Count > 0 {
		return c.Longest(runs) + 2*time.Minute // the time of a given count is only an estimate
	}
	return c.Longest(runs)
}
