package usage

const (
	// SmallestPage makes major faults a lower bound of the bytes read.
	SmallestPage = 4096
	// leastFaultRate, in major faults a second, can be all that a slow disk gives.
	leastFaultRate = 5
)

// RereadsPages is true when most of the app's disk I/O is major faults on pages that were just evicted.
func (c App) RereadsPages() bool {
	p := c.Paging
	if p == nil || p.RefaultBytes == nil {
		return false
	}
	var operations int64
	for _, volume := range c.Volumes {
		operations = max(operations, volume.Operations) // several mounts may share a device
	}
	often := float64(p.MajorFaults) >= leastFaultRate*c.Seconds
	return often && operations > 0 && 2*p.MajorFaults >= operations && 2**p.RefaultBytes >= p.MajorFaults*SmallestPage
}
