package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"podtriage/checks/report"
	"podtriage/cmd/internal/binaries"
	"podtriage/cmd/internal/kubectl"
	"podtriage/cmd/internal/reportfile"
	"podtriage/internal/safetext"
)

const (
	// uploadTime lets the binary through at half a Mbit/s, and ends before waitScript gives up.
	uploadTime = 4 * time.Minute
	// uploadTries is for a proxy that cuts a stream short. A second try adds no container.
	uploadTries = 2
)

// ErrUpload is likely to be the same in every pod.
var ErrUpload = errors.New("cannot hand podtriage in")

// offerImage ends the message of each failure that podtriage's own image would avoid.
const offerImage = "name an image of podtriage with --image, as kubectl podtriage --help shows"

// execArgs run a script in the debug container.
func (j *job) execArgs(script string, args ...string) []string {
	flags := []string{"exec", "pod/" + j.host, "--container=" + j.name}
	if strings.Contains(script, readCall) {
		flags = append(flags, "--stdin")
	}
	return slices.Concat(flags, []string{"--"}, shellCommand(script, args...))
}

// upload sends the call and the binary to the waiting container, which checks that they arrived whole.
// It then starts the run, or if the job scouts first, only the scout's command. One kubectl exec does
// it all, since each costs the pod a burst of CPU that cannot be paced.
func (j *job) upload(ctx context.Context) error {
	binary, err := j.pickBinary(ctx)
	if err != nil {
		return err
	}
	for range uploadTries {
		input := io.MultiReader(bytes.NewReader(j.callLine()), bytes.NewReader(binary.Data))
		out, err := j.client.Send(ctx, uploadTime, paced(ctx, input, uploadRate(j.Pod)), j.receiveArgs(binary)...)
		switch {
		case exitedWith(err, damagedCode):
			continue
		case len(j.scoutArgs) > 0 && (err == nil || len(out) > 0):
			j.scoutReport, _ = reportfile.Parse(out) // the run itself will show what is wrong
			j.waiting = true
			return nil
		case err == nil || exitedWith(err, killedCode):
			j.released = true
			return nil
		}
		return j.execFailed(ctx, err)
	}
	j.stop(ctx)
	return fmt.Errorf("%w to pod %s: it arrived damaged each time, and was not run; %s", ErrUpload, j.host, offerImage)
}

func (j *job) receiveArgs(binary *binaries.Binary) []string {
	args := []string{fmt.Sprintf("%s %s %d", binary.MD5, binary.SHA256, len(binary.Data))}
	if len(j.scoutArgs) > 0 {
		args = slices.Concat(args, j.scoutArgs, []string{"--output=json", "--fail-on=never"})
	}
	return j.execArgs(receiveScript, args...)
}

func exitedWith(err error, code int) bool {
	return err != nil && strings.HasSuffix(err.Error(), fmt.Sprintf("exit code %d", code))
}

// pickBinary asks the container for its architecture if the user may not read the node's.
func (j *job) pickBinary(ctx context.Context) (*binaries.Binary, error) {
	if j.arch == "" {
		machine, err := j.client.Output(ctx, j.execArgs("uname -m")...)
		if err != nil {
			return nil, j.execFailed(ctx, err)
		}
		j.arch = strings.TrimSpace(machine)
	}
	binary, err := j.binaries.For(j.arch)
	if err != nil {
		j.stop(ctx)
		return nil, &CallError{err.Error()}
	}
	return binary, nil
}

// execFailed looks for the reason in the container, which may have ended meanwhile.
func (j *job) execFailed(ctx context.Context, failure error) error {
	if kubectl.KindOf(failure) == kubectl.Other {
		pod, err := j.poll(ctx, statusWait, terminated)
		if err != nil {
			return err
		}
		if terminated(pod.StatusOf(j.name).State) {
			return j.endedEarly(ctx, pod)
		}
	}
	// The kind is dropped, as a refused exec must not be taken for a refused container.
	return fmt.Errorf("%w to pod %s (%s); the container ends by itself; to do without kubectl exec, %s",
		ErrUpload, j.host, failure.Error(), offerImage)
}

// release lets a container that has scouted start its run.
func (j *job) release(ctx context.Context) error {
	_, err := j.client.Output(ctx, j.execArgs(runScript)...)
	if err != nil && !exitedWith(err, killedCode) {
		return j.execFailed(ctx, err)
	}
	j.waiting = false
	j.released = true
	return nil
}

// errNoStream is a call that could not be sent to a container of podtriage's own image.
var errNoStream = errors.New("kubectl exec failed")

// sendCall starts the run in a container of podtriage's own image.
func (j *job) sendCall(ctx context.Context) error {
	_, err := j.client.Send(ctx, statusWait*2, bytes.NewReader(j.callLine()), j.execArgs(callScript)...)
	if err != nil && !exitedWith(err, killedCode) {
		return fmt.Errorf("%w (%s)", errNoStream, err.Error())
	}
	return nil
}

// uploadCommands are the steps of upload, for --dry-run.
func (j *job) uploadCommands() []string {
	binary, err := j.binaries.For(j.arch)
	if err != nil {
		binary, _ = j.binaries.Any() // Check has found one
	}
	call := safetext.ShellWord(strings.TrimSpace(string(j.callLine())))
	return []string{fmt.Sprintf("{ printf '%%s\\n' %s; cat %s; } | %s",
		call, safetext.ShellWord(binary.Path), j.client.Line(j.receiveArgs(binary)...))}
}

// scouting is the part of a job that looks at the app before the run, from the run's own container.
type scouting struct {
	scoutArgs   []string
	scoutReport report.Report
}
