package remote

import (
	"bytes"
	"context"
	"io"
	"strings"
	"time"

	"podtriage/checks"
	"podtriage/checks/report"
	"podtriage/cmd/internal/lint"
	"podtriage/internal/manifest"
	"podtriage/internal/safetext"
	"podtriage/probes/record"
)

// isTooLong knows E2BIG, which crun and the shells word with a capital.
func isTooLong(said string) bool {
	return strings.Contains(strings.ToLower(said), "argument list too long")
}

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

// proveExecLimit makes the report that podtriage could not. It records the refusal and the
// namespace's Services, and the checks judge them.
func (r *Runner) proveExecLimit(ctx context.Context, target Target, died *tooLongError) report.Report {
	refused := &record.RefusedStart{Container: died.job.name, Message: died.said, OwnBytes: ownEnvBytes}
	links, err := r.predictLinks(ctx, died.job)
	refused.Links = links
	if err != nil {
		refused.ListError = safetext.Escape(err.Error())
	}
	place := record.Place{Namespace: target.Namespace(), Node: target.Node}
	if target.Pod != nil {
		place.Pod = target.Name()
		refused.LinksOff = !target.Pod.Spec.ServiceLinks()
	}
	return checks.Evaluate(record.Snapshot{StartedAt: time.Now().UTC(), Place: place, RefusedStart: refused})
}

// predictLinks gives the links of a new container, with the pod's owner as the workload to patch.
func (r *Runner) predictLinks(ctx context.Context, j *job) (*record.ManifestNamespace, error) {
	r.linksOnce.Do(func() {
		r.services.err = j.client.List(ctx, func(list io.Reader) (err error) {
			r.services.objects, err = io.ReadAll(io.LimitReader(list, maxServiceListBytes))
			return err
		}, "services")
	})
	if r.services.err != nil {
		return nil, r.services.err
	}
	objects := []io.Reader{bytes.NewReader(r.services.objects)}
	if j.Pod != nil {
		pod := *j.Pod
		pod.APIVersion = "v1"
		pod.Kind = "Pod"
		pod.Status = manifest.PodStatus{}
		objects = append(objects, bytes.NewReader(mustJSON(pod)))
	}
	linted, err := lint.Report(ctx, io.MultiReader(objects...), lint.Options{Namespace: j.Namespace(), AllServices: true})
	if err != nil {
		return nil, err
	}
	if namespaces := linted.Measurements.Manifests.Namespaces; len(namespaces) > 0 {
		return &namespaces[0], nil
	}
	return nil, nil
}
