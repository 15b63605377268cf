package vitals

import (
	"podtriage/probes/record"
)

const (
	// ExhaustedShare of the limit, used by the app and by us together, means that the pod ran into it.
	ExhaustedShare = 0.85
)

// PodHeldBack is the time that the app lost to any limit. Where the kernel does not tell, the run
// queue does if the limit is seen to be used up.
func PodHeldBack(cpu *record.CPUVitals) float64 {
	exhausted := cpu.LimitCores > 0 && cpu.UsedCores+cpu.OwnCores >= ExhaustedShare*cpu.LimitCores
	if cpu.HeldBackMS == 0 && exhausted && cpu.RunQueueMS != nil {
		return *cpu.RunQueueMS
	}
	return cpu.HeldBackMS
}
