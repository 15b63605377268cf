package remote

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"podtriage/checks"
	"podtriage/cmd/internal/lint"
	"podtriage/internal/human"
	"podtriage/internal/manifest"
	"podtriage/internal/version"
)

// tooLong is how every runtime words E2BIG.
const tooLong = "argument list too long"

const (
	// ownEnvBytes is the most that a container's path, arguments and variables add to the links.
	ownEnvBytes = maxHandIn + 4<<10
	// maxServiceListBytes holds the 10,000 Services that a cluster supports many times over.
	maxServiceListBytes = 256 << 20
)

// tooLongError is a debug container that the kernel refused to start.
type tooLongError struct {
	job  *job
	said string
}

func (e *tooLongError) Error() string { return e.said }

// serviceList is the namespace's Services, listed once for a whole fleet.
type serviceList struct {
	objects []byte
	err     error
}

// proveExecLimit makes the report that podtriage could not: the death is the finding, and the
// namespace's Services are its proof.
func (r *Runner) proveExecLimit(ctx context.Context, target Target, died *tooLongError) checks.Report {
	result := checks.Result{
		ID: "env.size-limit", Subject: "self", Status: checks.Critical,
		Summary:  `No new container can start in this pod: "` + tooLong + `"`,
		Evidence: []string{fmt.Sprintf("The debug container %s died with: %s", died.job.name, died.said)},
	}
	if target.Pod == nil {
		result.Summary = `No new pod with Service links can start in this namespace: "` + tooLong + `"`
	}
	links, err := r.predictLinks(ctx, died.job)
	used, limit := int(links.Figures["used_bytes"]), int(links.Figures["limit_bytes"])
	switch {
	case err != nil:
		result.Evidence = append(result.Evidence, fmt.Sprintf("Service links are the usual cause, but the Services could not be listed to prove it: %v.", err))
		result.Fix = "Have someone who may list Services run:\n$ kubectl podtriage lint -n " + target.Namespace()
	case used+ownEnvBytes < limit || (target.Pod != nil && !target.Pod.Spec.ServiceLinks()):
		result.Evidence = append(result.Evidence, "The namespace's Service links do not explain it under the usual stack limit of 8 MiB.")
		result.Fix = "Look for a lower stack limit in the node's container runtime, or for a webhook that adds variables."
	default:
		result.Evidence = append(result.Evidence, linksEvidence(links.Figures)...)
		result.Fix = links.Fix
		result.Figures = checks.Figures{
			"used_bytes": float64(used), "limit_bytes": float64(limit), "services_left": 0,
			"services": links.Figures["services"], "link_variables": links.Figures["link_variables"],
		}
	}
	if target.Pod == nil {
		result.Fix = "The node was not examined. Name another namespace for its pod with -n, and mend this one with the help of:\n$ kubectl podtriage lint"
	}
	report := checks.Report{
		Schema: checks.SchemaVersion, Version: version.String(), Status: result.Status, StartedAt: time.Now().UTC(),
		Node: target.Node, Namespace: target.Namespace(), Results: []checks.Result{result, {
			ID: "run.incomplete", Subject: "run", Status: checks.Unknown, Unexamined: true,
			Summary: "Nothing else was examined, as podtriage could not start", Fix: "Run it again once that is mended.",
		}},
	}
	report.Measurements.StartedAt = report.StartedAt
	if target.Pod != nil {
		report.Pod = target.Name()
	}
	return report
}

func linksEvidence(figures checks.Figures) []string {
	used, limit := int(figures["used_bytes"]), int(figures["limit_bytes"])
	proof := fmt.Sprintf("%s, the API Service among them, give a new container %s. They take %s bytes, and exec accepts %s.",
		human.Plural(int(figures["services"]), "Service"), human.Plural(int(figures["link_variables"]), "variable"), human.Count(used), human.Count(limit))
	if used <= limit {
		return []string{proof + " The container's own variables took the rest.", "The app's next restart may fail the same way."}
	}
	return []string{proof, "The app started with fewer. Its next restart will fail the same way."}
}

// predictLinks gives lint's verdict on the links, whose fix names the pod's owner.
func (r *Runner) predictLinks(ctx context.Context, j *job) (checks.Result, error) {
	r.linksOnce.Do(func() {
		r.services.err = j.client.List(ctx, func(list io.Reader) (err error) {
			r.services.objects, err = io.ReadAll(io.LimitReader(list, maxServiceListBytes))
			return err
		}, "services")
	})
	if r.services.err != nil {
		return checks.Result{}, r.services.err
	}
	objects := []io.Reader{bytes.NewReader(r.services.objects)}
	if j.Pod != nil {
		pod := *j.Pod
		pod.APIVersion, pod.Kind, pod.Status = "v1", "Pod", manifest.PodStatus{}
		objects = append(objects, bytes.NewReader(mustJSON(pod)))
	}
	report, err := lint.Report(ctx, io.MultiReader(objects...), lint.Options{Namespace: j.Namespace(), AllServices: true})
	if at := slices.IndexFunc(report.Results, func(r checks.Result) bool { return r.ID == "lint.service-links" }); at >= 0 {
		return report.Results[at], nil
	}
	return checks.Result{}, err
}
