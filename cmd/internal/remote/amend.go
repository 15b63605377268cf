package remote

import (
	"context"
	"slices"
	"strings"

	"podtriage/checks"
	"podtriage/cmd/internal/kubectl"
	"podtriage/internal/safetext"
	"podtriage/probes"
)

// AimCommands points the kubectl commands of a report at the cluster that it is about.
// Pasted as podtriage wrote them, they would act on the current context.
func AimCommands(report *checks.Report, client kubectl.Client) {
	inText := func(text string) string {
		lines := strings.Split(text, "\n")
		for i, line := range lines {
			if strings.HasPrefix(line, "$ ") {
				lines[i] = client.Aim(line)
			}
		}
		return strings.Join(lines, "\n")
	}
	for i := range report.Results {
		result := &report.Results[i]
		result.Fix = inText(result.Fix)
		for j, text := range result.Evidence {
			result.Evidence[j] = inText(text)
		}
		for j, suspect := range result.Suspects {
			result.Suspects[j].Confirm, result.Suspects[j].Fix = client.Aim(suspect.Confirm), inText(suspect.Fix)
		}
	}
}

// nameContainers gives names to the busiest containers of a node, whose pod mounts nothing that
// holds them. If the user may not list the node's pods, the IDs stay.
func (r *Runner) nameContainers(ctx context.Context, node string, report *checks.Report) {
	record := report.Measurements.Node
	if record == nil || record.ExecLoad == nil || len(record.ExecLoad.Busiest) == 0 {
		return
	}
	pods, err := list(ctx, r.Client, "pods", "--all-namespaces", "--field-selector=spec.nodeName="+node)
	if err != nil {
		return
	}
	for _, target := range pods {
		for _, status := range slices.Concat(target.Pod.Status.ContainerStatuses, target.Pod.Status.InitContainerStatuses) {
			for i := range record.ExecLoad.Busiest {
				if c := &record.ExecLoad.Busiest[i]; strings.Contains(status.ContainerID, "://"+c.ID) {
					c.Namespace, c.Pod, c.Container = safetext.Escape(target.Namespace()), safetext.Escape(target.Name()), safetext.Escape(status.Name)
				}
			}
		}
	}
	isLoad := func(r checks.Result) bool { return r.ID == "node.exec-load" }
	named := checks.Evaluate(probes.Snapshot{Node: record}).Results
	if from, to := slices.IndexFunc(named, isLoad), slices.IndexFunc(report.Results, isLoad); from >= 0 && to >= 0 {
		report.Results[to].Evidence = named[from].Evidence
	}
}
