package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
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
	// unfitCode is how the scripts end in an image that lacks a tool or a place for the binary.
	unfitCode = 97
)

// The scripts are for any POSIX shell, and run only in the debug container.
const (
	// findFile sets f to the binary's place. /dev/shm will not do: it is noexec, and the app's too.
	findFile = `for d in /tmp /var/tmp "$HOME" /dev ""; do f=$d/podtriage; { true >>"$f" && chmod 700 "$f"; } 2>/dev/null && [ -x "$f" ] && break; f=; done; ` +
		`[ -n "$f" ] && command -v cat >/dev/null && command -v sleep >/dev/null || exit 97; `
	// waitScript is the container's command. It waits one minute for an upload to start, and five for its end.
	waitScript = findFile + `n=0; until [ -e "$f.run" ]; do [ -e "$f.stop" ] && exit 0; [ -s "$f" ] || n=$((n+4)); n=$((n+1)); ` +
		`[ $n -gt 1500 ] && echo "podtriage was never handed in" && exit 3; sleep 0.2 2>/dev/null || { sleep 1; n=$((n+20)); }; done; exec "$f" "$@"`
	// receiveScript answers with the checksum of what it stored or, lacking the tool, with all of it.
	receiveScript = findFile + `cat >"$f" && { sha256sum <"$f" 2>/dev/null || cat "$f"; }`
	runScript     = findFile + `true >"$f.run"`
	stopScript    = findFile + `true >"$f"; true >"$f.stop"`
	callScript    = findFile + `exec "$f" "$@"`
)

// ErrUpload is likely to be the same in every pod.
var ErrUpload = errors.New("cannot hand podtriage in")

// offerImage ends the message of each failure that podtriage's own image would avoid.
const offerImage = "name an image of podtriage with --image, as kubectl podtriage --help shows"

func shellCommand(script string, args ...string) []string {
	return append([]string{"sh", "-c", script, "podtriage"}, args...)
}

func (j *job) execArgs(script string, args ...string) []string {
	flags := []string{"exec", "pod/" + j.host, "--container=" + j.name}
	if script == receiveScript {
		flags = append(flags, "--stdin")
	}
	return append(append(flags, "--"), shellCommand(script, args...)...)
}

// upload puts the binary into the waiting container, and makes sure that it arrived whole.
func (j *job) upload(ctx context.Context) error {
	binary, err := j.pickBinary(ctx)
	if err != nil {
		return err
	}
	for range uploadTries {
		answer, err := j.client.Send(ctx, uploadTime, binary.Data, j.execArgs(receiveScript)...)
		if err != nil {
			return j.execFailed(ctx, err)
		}
		if arrived(binary, answer) {
			return nil
		}
	}
	j.dismiss(ctx)
	return fmt.Errorf("%w to pod %s: it arrived damaged each time, and was not run; %s", ErrUpload, j.host, offerImage)
}

func arrived(binary *binaries.Binary, answer []byte) bool {
	return bytes.HasPrefix(answer, []byte(binary.SHA256+" ")) || bytes.Equal(answer, binary.Data)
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
		j.dismiss(ctx)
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
	return fmt.Errorf("%w to pod %s (%s); the container ends by itself; to do without kubectl exec, %s", ErrUpload, j.host, failure.Error(), offerImage)
}

// release lets the waiting container run its binary.
func (j *job) release(ctx context.Context) error {
	_, err := j.client.Output(ctx, j.execArgs(runScript)...)
	// A short run can end the container before this call has returned.
	if err != nil && !strings.Contains(err.Error(), "exit code 137") {
		return j.execFailed(ctx, err)
	}
	return nil
}

// dismiss ends a waiting container now. If that fails, it ends by itself.
func (j *job) dismiss(ctx context.Context) {
	_, _ = j.client.Output(ctx, j.execArgs(stopScript)...)
}

// call runs a short command of podtriage in the container, which goes on waiting.
func (j *job) call(ctx context.Context, args ...string) (report.Report, error) {
	out, err := j.client.Output(ctx, j.execArgs(callScript, append(args, "--output=json", "--fail-on=never")...)...)
	rep, parseErr := reportfile.Parse([]byte(out))
	if parseErr == nil {
		return rep, nil
	}
	return rep, errors.Join(err, parseErr)
}

// uploadCommands are the steps of upload and release, for --dry-run.
func (j *job) uploadCommands() []string {
	binary, err := j.binaries.For(j.arch)
	if err != nil {
		binary, _ = j.binaries.Any() // Check has found one
	}
	return []string{
		j.client.Line(j.execArgs(receiveScript)...) + " <" + safetext.ShellWord(binary.Path),
		"# If that prints " + binary.SHA256 + ":",
		j.client.Line(j.execArgs(runScript)...),
	}
}
