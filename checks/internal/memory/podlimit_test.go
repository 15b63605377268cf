package memory

import (
	"testing"

	"podtriage/checks/report"
	"podtriage/probes/record"
)

func TestALimitThatOtherContainersShareIsNotCalledFine(t *testing.T) {
	for podLimit, want := range map[int64]report.Status{0: report.OK, 1 << 30: report.Unknown} {
		v := &record.Vitals{
			Memory:    &record.MemoryVitals{LimitBytes: 1 << 30, WorkingSetBytes: 1 << 20},
			Resources: &record.Resources{Spec: &record.Allotted{PodMemoryBytes: podLimit}},
		}
		if got := judgeMemory(&record.Snapshot{App: &record.App{PID: 1}, Vitals: v}, v); got.Status != want {
			t.Errorf("with a pod's limit of %d: got %s (%s), want %s", podLimit, got.Status, got.Summary, want)
		}
	}
}
