package vitals

import (
	"podtriage/probes/record"
)

const (
	// ExhaustedShare of the limit, used by the app and by us together, means that the pod ran into it.
	ExhaustedShare = 0.85
)

// PodHeldBack is the milliseconds for which a CPU limit, the pod's included, stopped the app. If the kernel does
// not report that and the limit is used up, the run-queue wait stands in.
func PodHeldBack(cpu *record.CPUVitals) float64 {
	exhausted := cpu.LimitCores > 0 && cpu.UsedCores+cpu.OwnCores >= ExhaustedShare*cpu.LimitCores
	if cpu.HeldBackMS == 0 && exhausted && cpu.RunQueueMS != nil {
		return *cpu.RunQueueMS
	}
	return cpu.HeldBackMS
}
