package execprobes

import (
	"fmt"
	"path"
	"slices"

	"podtriage/checks/internal/env"
	"podtriage/checks/internal/exec"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

// notableImportMs is the time for importing Service links from which it is worth naming as a cause.
const notableImportMs = 20

// killedWithin times its timeout, the runtime has ended a run even in a throttled pod.
const killedWithin = 1.3

// linkImportMs is what the probe's shell spends on Service links, going by our timing of a shell of
// that name. It is 0 unless the probe's own CPU time bears that out: its shell may be another build.
func (p *watchedProbe) linkImportMs() float64 {
	if p.s.Exec == nil || p.Shell == "" {
		return 0
	}
	var added float64
	for _, origin := range []record.Origin{record.OriginSelf, record.OriginFile, record.OriginApp} { // the best last
		for _, t := range p.s.Exec.Timings {
			if t.Origin == origin && t.Workload == record.WorkloadShell && exec.WasTimed(t.Full) && exec.WasTimed(t.WithoutLinks) && path.Base(t.Program) == p.Shell {
				added = exec.StartCost(t.Full) - exec.StartCost(t.WithoutLinks)
			}
		}
	}
	// Under a CPU limit the timeout kills the shell before it has done all its work. With no pod
	// file, only a run that ends at the default timeout looks killed.
	atTimeout := p.wallMs >= reachedTimeout*p.timeoutMs() && (p.Spec != nil || p.wallMs < killedWithin*p.timeoutMs())
	killed := atTimeout && p.cpuMs >= notableImportMs
	switch {
	case added < notableImportMs:
		return 0
	case killed:
		return added
	case p.cpuMs < added/2:
		return 0
	}
	return min(added, p.cpuMs)
}

func (p *watchedProbe) shellEvidence() []string {
	importMs := p.linkImportMs()
	if importMs == 0 {
		return nil
	}
	timeout := "the default timeout is 1 s"
	if p.Spec != nil {
		timeout = fmt.Sprintf("its timeout is %d s", p.Spec.TimeoutS)
	}
	return []string{fmt.Sprintf("This %s probe spends about %s importing Service links, and %s. See exec.shell.", p.Shell, human.Millis(importMs), timeout)}
}

// linksFix comes before another fix, and is empty unless the links are to blame.
func (p *watchedProbe) linksFix() string {
	if p.linkImportMs() == 0 {
		return ""
	}
	return env.LinksOffFix + "\n"
}

// SlowedByEnvironment reports whether a large environment makes most of the cost of the probe with this subject.
func SlowedByEnvironment(s *record.Snapshot, subject string) bool {
	return slices.ContainsFunc(watchedProbes(s), func(p watchedProbe) bool {
		environmentMs := p.linkImportMs() + p.runMs() - p.cpuMs
		return p.subject == subject && environmentMs > 0 && 2*environmentMs >= p.runMs()
	})
}
