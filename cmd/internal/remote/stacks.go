package remote

import (
	"context"
	"fmt"

	"podtriage/checks/report"
	"podtriage/internal/debugprofile"
	"podtriage/probes/record"
)

// Where the node has Yama, only root with SYS_PTRACE may read the app's stacks from its memory. The plugin
// asks for that only with --stacks, and only once a look from inside the pod has shown that it is needed.

// mayAskForPtrace is false for the pod's other containers, which are only watched.
func (r *Runner) mayAskForPtrace(ctx context.Context, j *job) bool {
	return r.Stacks && j.other.name == "" && debugprofile.General.AllowedAt(r.securityLevel(ctx, j.Namespace()))
}

func (r *Runner) asksForPtrace(ctx context.Context, j *job, id identity) bool {
	return id.stacksNeedPtrace && r.mayAskForPtrace(ctx, j)
}

// addPtrace keeps the access that the job would have had, for a cluster that refuses the container.
func (j *job) addPtrace() {
	withPtrace := identity{needs: record.AccessPtrace}.access()
	if j.access.Name != withPtrace.Name {
		j.withoutPtrace = new(j.access)
		j.access = withPtrace
	}
}

// dropPtrace follows the cluster's refusal of what addPtrace asked for.
func (j *job) dropPtrace() {
	j.access, j.withoutPtrace = *j.withoutPtrace, nil
	j.plugin.PtraceForbiddenBy = "the cluster's admission policy"
}

// ptraceForbiddenBy names the policy that keeps the app's stacks from a finished run, so that its report
// advises no command that cannot work. A default run asks the cluster only if the kernel refused it the stacks.
func (r *Runner) ptraceForbiddenBy(ctx context.Context, target Target, rep report.Report) (policy string) {
	stacks := rep.Measurements.Stacks
	if stacks == nil || stacks.Unread != record.StacksRefused {
		return ""
	}
	if rep.Measurements.Plugin != nil {
		policy = rep.Measurements.Plugin.PtraceForbiddenBy
	}
	if level := r.securityLevel(ctx, target.Namespace()); !debugprofile.General.AllowedAt(level) {
		policy = "the namespace's Pod Security level " + level
	}
	if r.Stacks && policy != "" {
		r.Note(fmt.Sprintf("The app's stacks can be read only as root with SYS_PTRACE, which %s forbids.", policy))
	}
	return policy
}
