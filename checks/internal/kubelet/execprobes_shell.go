package kubelet

import (
	"fmt"

	"podtriage/checks/internal/shared/environment"
	"podtriage/internal/human"
)

func (p *watchedProbe) shellEvidence() []string {
	importMs := p.LinkImportMs()
	if importMs == 0 {
		return nil
	}
	timeout := "the default timeout is 1 s"
	if p.Spec != nil {
		timeout = fmt.Sprintf("its timeout is %d s", p.Spec.TimeoutS)
	}
	return []string{
		fmt.Sprintf("This %s probe spends about %s importing Service links, and %s. See exec.shell.",
			p.Shell, human.Millis(importMs), timeout),
	}
}

// linksFix is the advice to turn Service links off if they slow this probe, and otherwise empty.
func (p *watchedProbe) linksFix() string {
	if p.LinkImportMs() == 0 {
		return ""
	}
	return environment.LinksOffFix + "\n"
}
