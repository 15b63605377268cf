package remote

import (
	"context"
	"errors"
	"strconv"
	"time"

	"podtriage/internal/manifest"
)

// identify tries what adds no container first, as none can be removed.
func (r *Runner) identify(ctx context.Context, j *job, container manifest.Container, scout scoutFunc) (id identity, known bool, err error) {
	id, known = r.rememberedIdentity(ctx, j)
	if known {
		return id, true, nil
	}
	id, known = declaredIdentity(j.Pod, container)
	if known && !r.mayAskForPtrace(ctx, j) {
		return id, true, nil
	}
	if r.Hurry {
		return scout(ctx, j)
	}
	shared := r.scoutedFor(j.Pod, container)
	shared.Lock()
	defer shared.Unlock()
	if !shared.known {
		shared.identity, shared.known, err = scout(ctx, j)
	}
	if shared.known {
		return shared.identity, true, err
	}
	return id, known, err
}

func (r *Runner) scout(ctx context.Context, j *job) (identity, bool, error) {
	if j.binaries != nil {
		return r.scoutInPlace(ctx, j)
	}
	rep, err := r.execute(ctx, r.scoutJob(j))
	if errors.Is(err, errNoLog) { // the run itself may still leave its findings
		return identity{}, false, nil
	}
	id, known := seenIdentity(rep.Measurements.App)
	return id, known, err
}

const scoutDeadline = time.Minute

// scoutJob runs the quickest command that sends nothing.
func (r *Runner) scoutJob(main *job) *job {
	j := r.newJob(main.Target)
	j.app = main.app
	j.access = main.access
	j.purpose = "to learn who the app runs as"
	j.args = []string{"env"}
	j.live = false
	j.events = nil
	j.deadline = scoutDeadline
	if r.PID != 0 {
		j.args = append(j.args, "--pid="+strconv.Itoa(r.PID))
	}
	return j
}
