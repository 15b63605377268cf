package remote

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"podtriage/checks/report"
	"podtriage/cmd/internal/binaries"
	"podtriage/cmd/internal/cli"
	"podtriage/cmd/internal/kubectl"
	"podtriage/internal/manifest"
	"podtriage/internal/safetext"
	"podtriage/probes/record"
)

// namePrefix is how podtriage knows its own containers from the app's.
const namePrefix = "podtriage-"

// job is one debug container.
type job struct {
	Target
	client            kubectl.Client
	name              string
	image, pullPolicy string
	binaries          *binaries.Folder // nil if the image holds podtriage
	arch              string           // the node's, if known
	plugin            record.Plugin
	spec              manifest.Container // the app's
	app               string             // the container whose processes it sees, if any
	stopped           string             // the app's container instead, when it is not running
	access            access
	handedIn          string
	sealKey           string // the public half
	args              []string
	purpose           string // said of all but the main run
	expected          time.Duration
	live              bool
	events            func([]byte)
	note              func(string)

	host, hostUID string // the pod that holds it; for a node, known once that is made
	ended         bool   // it was over by the time that we saw it start
	madePod       bool   // a node's pod may exist
	waiting       bool   // the container has its binary, and waits for the word to run it
	released      bool   // it got that word
}

func newName() string { return namePrefix + strings.ToLower(rand.Text()[:5]) }

// custom is the partial container for --custom. The variables go here because --env splits at commas.
func (j *job) custom() []byte {
	var container struct {
		Env             []manifest.EnvVar        `json:"env"`
		SecurityContext manifest.SecurityContext `json:"securityContext,omitzero"`
		VolumeMounts    []mount                  `json:"volumeMounts,omitempty"`
		WorkingDir      string                   `json:"workingDir"`
	}
	set := func(name, value string) {
		if value != "" {
			container.Env = append(container.Env, manifest.EnvVar{Name: name, Value: literal(value)})
		}
	}
	container.SecurityContext = j.securityContext()
	container.VolumeMounts = j.access.mounts()
	container.WorkingDir = "/" // the image's own may be closed to our user
	set("PODTRIAGE_IMAGE", j.plugin.Image)
	set(record.PluginVariable, string(mustJSON(j.plugin)))
	set("PODTRIAGE_NODE", j.Node)
	if j.Pod != nil {
		set("PODTRIAGE_NAMESPACE", j.Namespace())
		set("PODTRIAGE_POD_NAME", j.Name())
		set(containerVariable, cmp.Or(j.app, j.stopped))
		set(cli.PodVariable, j.handedIn)
		set(safetext.SealKeyVariable, j.sealKey)
	}
	if j.live {
		set(cli.HandOverVariable, "1")
		for _, name := range []string{"TERM", "NO_COLOR", "PODTRIAGE_ASCII"} {
			set(name, os.Getenv(name))
		}
	}
	return mustJSON(container)
}

// debugArgs never attach: kubectl debug would wait for ever for an image that cannot be pulled.
func (j *job) debugArgs(customFile string) []string {
	args := []string{"debug", j.String(), "--container=" + j.name, "--image=" + j.image}
	if j.pullPolicy != "" {
		args = append(args, "--image-pull-policy="+j.pullPolicy)
	}
	if j.app != "" {
		args = append(args, "--target="+j.app)
	}
	output := "json"
	if j.live {
		args = append(args, "--stdin", "--tty")
		output = "tui"
	} else if j.events != nil {
		output = "ndjson"
	}
	args = append(args, "--attach=false", "--profile="+string(j.access.Name), "--custom", customFile, "--")
	command := []string{"podtriage"}
	if j.binaries != nil {
		command = shellCommand(waitScript)
	}
	for _, arg := range slices.Concat(command, j.args) {
		args = append(args, literal(arg))
	}
	return append(args, "--output="+output)
}

func (j *job) logArgs(flags ...string) []string {
	return slices.Concat([]string{"logs", "pod/" + j.host, "--container=" + j.name}, flags)
}

func (j *job) attachArgs() []string {
	return []string{"attach", "pod/" + j.host, "--container=" + j.name, "--stdin", "--tty", "--quiet"}
}

func (j *job) deleteArgs() []string {
	return []string{"delete", "pod/" + j.host, "--ignore-not-found", "--wait=false"}
}

func (j *job) commands() []string {
	const file = "CUSTOM-FILE"
	j.sealKey = "" // nobody would hold its other half
	custom := "<(printf %s " + safetext.ShellWord(string(j.custom())) + ")"
	lines := []string{strings.Replace(j.client.Line(j.debugArgs(file)...), " --custom "+file, " --custom "+custom, 1)}
	j.host = j.Name()
	if j.Pod == nil {
		j.host = "NODE-POD"
		lines = append(lines, "# NODE-POD is the name that this prints.")
	}
	lines = append(lines, "# Once the container has started:")
	if j.binaries != nil {
		lines = append(lines, j.uploadCommands()...)
	}
	if j.live {
		lines = append(lines, j.client.Line(j.attachArgs()...))
	}
	lines = append(lines, j.client.Line(j.logArgs("--follow")...))
	if j.Pod == nil {
		lines = append(lines, j.client.Line(j.deleteArgs()...))
	}
	return lines
}

// execute adds the container, unless it waits already, and gives its report.
func (r *Runner) execute(ctx context.Context, j *job) (rep report.Report, err error) {
	defer r.deleteNodePod(ctx, j)
	if !j.waiting {
		err = r.stage(ctx, j)
	}
	if err == nil && j.waiting {
		err = j.release(ctx)
		j.released = err == nil
	}
	if err == nil {
		rep, err = j.await(ctx)
		r.secrets.takeFrom(&rep, j.hostUID)
	}
	if err != nil && ctx.Err() != nil {
		return rep, j.interrupted()
	}
	return rep, err
}

// launch adds one container, waits for its start, and hands the binary in if the image lacks it.
func (r *Runner) launch(ctx context.Context, j *job) error {
	err := j.create(ctx)
	kind := kubectl.KindOf(err)
	j.madePod = j.Pod == nil && j.host != "" && kind != kubectl.Forbidden && kind != kubectl.Refused
	if err != nil {
		return j.describeCreation(err)
	}
	r.Announce(j.announcement())
	pod, err := j.awaitStart(ctx)
	if err != nil {
		return err
	}
	j.ended = terminated(pod.StatusOf(j.name).State)
	switch {
	case j.binaries == nil:
		return nil
	case j.ended:
		return j.endedEarly(ctx, pod)
	}
	err = j.upload(ctx)
	j.waiting = err == nil
	return err
}

// otherImages says what to try when the cluster does not take the job's image.
func (j *job) otherImages() string {
	switch {
	case j.binaries == nil:
		return "push it where the node can pull it, as kubectl podtriage --help shows"
	case j.plugin.AppImage:
		return offerImage
	}
	return "name any image with a shell that the node can get with --base-image, or " + offerImage
}

func (j *job) announcement() string {
	if j.Pod == nil {
		return fmt.Sprintf("Made pod %s on node %s, %s.", j.host, j.Node, j.access)
	}
	added := fmt.Sprintf("Added %s to pod %s", j.name, j.host)
	if j.app != "" {
		added += ", beside " + j.app
	}
	return added + ", " + cmp.Or(j.purpose, j.access.String()) + "."
}

func (j *job) create(ctx context.Context) error {
	file, err := os.CreateTemp("", "podtriage-*.json")
	if err != nil {
		return fmt.Errorf("cannot write a file for --custom: %w", err)
	}
	defer os.Remove(file.Name())
	_, err = file.Write(j.custom())
	err = errors.Join(err, file.Close())
	if err != nil {
		return fmt.Errorf("cannot write a file for --custom: %w", err)
	}
	out, err := j.client.Output(ctx, j.debugArgs(file.Name())...)
	if j.Pod != nil {
		j.host = j.Name()
		j.hostUID = j.Pod.Metadata.UID
		return err
	}
	// kubectl prints the name before it asks for the pod, so we have it even if it is interrupted.
	_, rest, _ := strings.Cut(out, "Creating debugging pod ")
	j.host, _, _ = strings.Cut(rest, " ")
	if j.host == "" && err == nil {
		return errors.New("kubectl did not name the pod that it made; look for node-debugger-* in kubectl get pods, and delete it")
	}
	return err
}

func (j *job) describeCreation(err error) error {
	kind := kubectl.KindOf(err)
	if kind == kubectl.Refused && j.binaries != nil && strings.Contains(strings.ToLower(err.Error()), "image") {
		err = fmt.Errorf("%w; if it is image %s that is refused, %s", err, j.image, j.otherImages())
	}
	switch {
	case j.Pod != nil && kind == kubectl.NotFound:
		return j.vanished()
	case j.Pod != nil:
		return fmt.Errorf("cannot add a debug container to pod %s: %w", j.Name(), err)
	case kind == kubectl.Refused:
		return fmt.Errorf("cannot make a pod on node %s: %w; with -n, name a namespace that admits privileged pods", j.Node, err)
	}
	return fmt.Errorf("cannot make a pod on node %s: %w", j.Node, err)
}

// deleteNodePod runs after an interrupt too.
func (r *Runner) deleteNodePod(ctx context.Context, j *job) {
	if !j.madePod {
		return
	}
	if _, err := j.client.Output(context.WithoutCancel(ctx), j.deleteArgs()...); err != nil {
		r.Note(fmt.Sprintf("Pod %s is left behind: %v. Delete it with:\n$ %s", j.host, err, j.client.Line(j.deleteArgs()[:2]...)))
	}
}

func (j *job) vanished() error {
	return fmt.Errorf("pod %s was deleted during the run", j.host)
}

func (j *job) interrupted() error {
	if j.Pod == nil {
		return errors.New("interrupted")
	}
	if j.binaries != nil && !j.released {
		return errors.New("interrupted; the container ends by itself")
	}
	return fmt.Errorf("interrupted; the container ends by itself, and then its report is in: %s | podtriage show -", j.client.Line(j.logArgs()...))
}
