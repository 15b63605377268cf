package diagnose

import (
	"fmt"
	"slices"

	"podtriage/checks/internal/shared/id"
	"podtriage/checks/report"
	"podtriage/internal/human"
)

// costOfLinks sums up Service links that are not what slows the requests. It is empty for any other fault.
func costOfLinks(f *fault) string {
	if f.rule.cause != report.CauseServiceLinks || f.stalls() || !f.run.hasSlowRequests() {
		return ""
	}
	var shell string
	var addedMS float64
	for _, r := range f.run.results {
		without, timed := r.Figures["without_links_cpu_ms"]
		if added := r.Figures["full_cpu_ms"] - without; r.ID == id.ExecShell && timed && added > addedMS {
			shell, addedMS = r.Subject, added
		}
	}
	services := int(f.figure("services"))
	if shell == "" || services == 0 {
		return ""
	}
	return fmt.Sprintf("The links of %s add %s to each start of %s. These requests were not seen to start one",
		human.Plural(services, "Service"), human.Millis(addedMS), shell)
}

func (r *run) hasSlowRequests() bool {
	return slices.ContainsFunc(r.findings, func(f *finding) bool { return f.Share > 0 })
}
