package remote

import (
	"context"
	"errors"
	"fmt"
	"time"

	"podtriage/checks/report"
	"podtriage/cmd/internal/reportfile"
	"podtriage/internal/manifest"
)

// stopWait bounds the ending of a container, for which a user who pressed Ctrl-C waits.
const stopWait = 15 * time.Second

var errDeadline = errors.New("no report came by the deadline, as when the pod has too little memory or CPU left for podtriage")

// stop ends the debug container, also after an interrupt, and reports whether it is known to have ended.
func (j *job) stop(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopWait)
	defer cancel()
	pod, err := j.poll(ctx, stopWait, func(s manifest.ContainerState) bool { return s.Running != nil || terminated(s) })
	if err != nil {
		return false
	}
	if terminated(pod.StatusOf(j.name).State) {
		return true
	}
	if _, err = j.client.Output(ctx, j.execArgs(stopScript)...); err != nil && !exitedWith(err, killedCode) {
		return false
	}
	pod, err = j.poll(ctx, stopWait, terminated)
	return err == nil && terminated(pod.StatusOf(j.name).State)
}

// interrupt ends the run in the pod too. A node's pod is deleted instead.
func (j *job) interrupt(ctx context.Context) error {
	if j.Pod == nil || j.host == "" {
		return errors.New("interrupted")
	}
	if !j.stop(ctx) {
		return fmt.Errorf("interrupted; container %s could not be stopped, which takes kubectl exec, and ends by its deadline", j.name)
	}
	if j.binaries != nil && !j.released {
		return errors.New("interrupted; the debug container has ended")
	}
	return fmt.Errorf("interrupted; the run has ended, and what it measured is in: %s | podtriage show -", j.client.Line(j.logArgs()...))
}

// giveUp ends a run that has passed its deadline, and takes what it has measured so far.
func (j *job) giveUp(ctx context.Context, relayed *int) (report.Report, error) {
	j.stop(ctx)
	log, _ := j.readLog(ctx, statusWait, relayed) // a log that cannot be read holds no report
	rep, err := reportfile.Parse(log)
	if err != nil {
		return rep, errDeadline
	}
	return rep, nil
}
