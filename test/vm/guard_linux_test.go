package vm

import (
	"fmt"
	"testing"

	"podtriage/checks/report"
	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

// On cgroup v2 an OOM kill takes the whole container.
func TestPluginLeavesATightPodAlone(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	sizes := []int{1, 3, 6, 8, 12, 16}
	var apps []testlab.App
	for _, free := range sizes {
		apps = append(apps, n.TightApp(t, fmt.Sprint("free-", free), "anonymous", free))
	}
	n.start(t, apps...)
	for i, app := range apps {
		var rep verdict.Report
		added := n.WantUnharmed(t, app.Name, func() { rep = parse(t, n.plugin(t, app.Name, "-o", "json", "--", "env").Stdout) })
		if sizes[i] >= 12 {
			continue // the kernel's own memory varies by several MiB here, so only harm is wrong
		}
		rep.WantDiagnosis(t, report.CauseMemoryLimit, "")
		if len(added) > 0 {
			t.Errorf("%s got %v", app.Name, added)
		}
	}
}
