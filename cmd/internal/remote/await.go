package remote

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	"podtriage/checks/report"
	"podtriage/cmd/internal/kubectl"
	"podtriage/cmd/internal/reportfile"
	"podtriage/internal/manifest"
)

const (
	// Each poll starts a kubectl, so the pause between them grows.
	firstPoll   = 250 * time.Millisecond
	slowestPoll = 2 * time.Second
	// startWait covers the pull of a small image behind others in the kubelet's queue.
	startWait = 2 * time.Minute
	// reportWait is how long after its deadline a run may take to write its report.
	reportWait = 10 * time.Second
	// logWait bounds the reading of a log that has ended.
	logWait = 2 * time.Minute
	// statusWait is how long the kubelet may take to report an end that the log has shown.
	statusWait = 10 * time.Second
	// maxFailedPolls in a row mean that the API server is not just briefly away.
	maxFailedPolls = 3

	maxLogBytes  = 16 << 20 // the report comes last, and the kubelet keeps 10 MiB
	maxLastWords = 500
)

// Failures that are likely to be the same in every pod.
var (
	ErrImage            = errors.New("cannot pull the image")
	ErrWrongImage       = errors.New("the image holds no podtriage")
	ErrArguments  error = &CallError{"podtriage refused its arguments"}
)

// awaitStart gives the pod once the container runs, or has ended.
func (j *job) awaitStart(ctx context.Context) (*manifest.Pod, error) {
	pod, err := j.poll(ctx, startWait, func(s manifest.ContainerState) bool {
		return s.Running != nil || s.Terminated != nil || j.cannotStart(s.Waiting) != nil
	})
	if err != nil {
		return nil, err
	}
	state := pod.StatusOf(j.name).State
	if state.Running != nil || state.Terminated != nil {
		return pod, nil
	}
	return nil, cmp.Or(j.cannotStart(state.Waiting), fmt.Errorf("the debug container has not started after %v; see the events in: %s",
		startWait, j.client.Line("describe", "pod/"+j.host)))
}

// await follows a container from its start to its report.
func (j *job) await(ctx context.Context) (report.Report, error) {
	if j.live && !j.ended {
		return j.attach(ctx)
	}
	return j.follow(ctx)
}

// poll gives the pod when the container's state is as wanted, or as it is when the time is up.
func (j *job) poll(ctx context.Context, limit time.Duration, wanted func(manifest.ContainerState) bool) (*manifest.Pod, error) {
	deadline := time.Now().Add(limit)
	failures := 0
	for pause := firstPoll; ; pause = min(pause*3/2, slowestPoll) {
		pod := new(manifest.Pod)
		err := j.client.Get(ctx, "pod/"+j.host, pod)
		state := pod.StatusOf(j.name).State
		kind := kubectl.KindOf(err)
		replaced := err == nil && j.hostUID != "" && pod.Metadata.UID != j.hostUID
		switch {
		case kind == kubectl.NotFound || pod.Metadata.DeletionTimestamp != "" || replaced:
			return nil, j.vanished()
		case err != nil:
			failures++
			if failures == maxFailedPolls || kind != kubectl.Other {
				return nil, err
			}
		case state.Terminated == nil && (pod.Status.Phase == "Failed" || pod.Status.Phase == "Succeeded"):
			return nil, fmt.Errorf("pod %s ended during the run: %s", j.host, strings.TrimSpace(pod.Status.Phase+" "+pod.Status.Message))
		case wanted(state) || !time.Now().Before(deadline):
			return pod, nil
		default:
			failures = 0
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pause):
		}
	}
}

func (j *job) cannotStart(waiting *manifest.StateDetail) error {
	imageReasons := []string{
		"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "ImageInspectError",
		"RegistryUnavailable", "SignatureValidationFailed",
	}
	switch {
	case waiting == nil || strings.Contains(waiting.Message, "pull QPS exceeded"): // as when a fleet starts on one node
		return nil
	case slices.Contains(imageReasons, waiting.Reason):
		return fmt.Errorf("%w %s on node %s (%s: %s); %s",
			ErrImage, j.image, j.Node, waiting.Reason, lastWords(waiting.Message), j.otherImages())
	case isTooLong(waiting.Message):
		return &tooLongError{j, lastWords(waiting.Message)}
	case isWrongImage(waiting.Message):
		return j.wrongImage(lastWords(waiting.Message))
	case strings.HasSuffix(waiting.Reason, "Error"):
		return fmt.Errorf("the debug container cannot start (%s): %s", waiting.Reason, lastWords(waiting.Message))
	}
	return nil
}

func isWrongImage(said string) bool {
	said = strings.ToLower(said) // runc has Go's words for an error, and crun the C library's
	return strings.Contains(said, "executable file") || strings.Contains(said, "exec format error")
}

func (j *job) wrongImage(said string) error {
	if j.binaries != nil && !j.released {
		return j.unfit()
	}
	return fmt.Errorf("%w that runs on node %s: %s", ErrWrongImage, j.Node, said)
}

func terminated(state manifest.ContainerState) bool { return state.Terminated != nil }

// follow reads the log to its end, and again when the connection drops before that.
// A log that cannot be read is no reason to give up, as the status will hold the findings.
func (j *job) follow(ctx context.Context) (report.Report, error) {
	deadline := time.Now().Add(j.deadline + reportWait)
	var relayed int
	for {
		log, _ := j.readLog(ctx, time.Until(deadline), &relayed, "--follow")
		rep, parseErr := reportfile.Parse(log)
		if parseErr != nil && !time.Now().Before(deadline) {
			return j.giveUp(ctx, &relayed)
		}
		pod, err := j.poll(ctx, statusWait, terminated)
		switch {
		case parseErr == nil && (err != nil || !terminated(pod.StatusOf(j.name).State)):
			if err != nil && !rep.Complete {
				j.note(fmt.Sprintf("The report is cut short: %v.", err))
			}
			return rep, nil
		case err != nil:
			return report.Report{}, err
		case parseErr == nil:
			return j.asEnded(pod, rep), nil
		case terminated(pod.StatusOf(j.name).State):
			log, logErr := j.readLog(ctx, logWait, &relayed)
			return j.outcome(pod, log, logErr)
		}
	}
}

// readLog gives the end of the log, and relays the events after the first *relayed.
func (j *job) readLog(ctx context.Context, limit time.Duration, relayed *int, flags ...string) ([]byte, error) {
	log := &kubectl.Tail{Limit: maxLogBytes}
	err := j.client.Stream(ctx, limit, func(r io.Reader) error {
		if j.events == nil {
			_, err := io.Copy(log, r)
			return err
		}
		lines := bufio.NewScanner(io.TeeReader(r, log))
		lines.Buffer(nil, maxLogBytes)
		for seen := 0; lines.Scan(); {
			line := lines.Bytes()
			if !json.Valid(line) || line[0] != '{' {
				continue
			}
			seen++
			if seen > *relayed {
				*relayed = seen
				j.events(line)
			}
		}
		return lines.Err()
	}, j.logArgs(flags...)...)
	return log.Bytes(), err
}

// attach shows the live screen until the user quits it.
func (j *job) attach(ctx context.Context) (report.Report, error) {
	// A kubectl that is killed leaves the terminal raw, and a lost connection leaves it on podtriage's screen.
	const leaveScreen = "\x1b[0m\x1b[?25h\x1b[?1047l"
	mode, modeErr := term.GetState(int(os.Stdin.Fd()))
	saves := new(saver)
	stopSaving := j.saveMeanwhile(ctx, saves)
	attachErr := j.client.OnTerminal(ctx, j.attachArgs()...)
	stopSaving()
	defer func() {
		for _, note := range saves.notes {
			j.note(note)
		}
	}()
	if modeErr == nil {
		_ = term.Restore(int(os.Stdin.Fd()), mode)
	}
	fmt.Print(leaveScreen)
	pod, err := j.poll(ctx, statusWait, terminated)
	if err != nil {
		return report.Report{}, err
	}
	log, logErr := j.readLog(ctx, logWait, new(int))
	_ = saves.read(bytes.NewReader(log)) // no line of it is too long
	if terminated(pod.StatusOf(j.name).State) {
		return j.outcome(pod, log, logErr)
	}
	if rep, err := reportfile.Parse(log); err == nil {
		return rep, nil
	}
	problem := errors.New("the connection to the live screen was lost")
	if attachErr != nil {
		problem = attachErr
	}
	if j.Pod == nil {
		return report.Report{}, problem
	}
	return report.Report{}, fmt.Errorf("%w; use -o text, or go back with: %s", problem, j.client.Line(j.attachArgs()...))
}
