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
	scouting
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
	withoutPtrace     *access       // set while access has SYS_PTRACE for the stacks alone
	handedIn          *manifest.Pod // what podtriage learns of the pod
	streamsCall       bool          // the arguments and the probes go through kubectl exec, and not into the spec
	nodeFolders       []string
	sealKey           string // the public half
	args              []string
	purpose           string // said of all but the main run
	deadline          time.Duration
	live              bool
	screenSocket      string // set for all the jobs of a run that has a live screen
	events            func([]byte)
	note              func(string)

	host, hostUID string // the pod that holds it, once it may exist
	ended         bool   // it was over by the time that we saw it start
	madePod       bool   // a node's pod may exist
	waiting       bool   // the container has scouted, and waits to be released
	released      bool   // it has been told to run the binary that was handed in
}

func newName() string { return namePrefix + strings.ToLower(rand.Text()[:5]) }

// containerSettings is the partial container for --custom. The variables go here because --env splits at commas.
type containerSettings struct {
	Env             []manifest.EnvVar        `json:"env"`
	SecurityContext manifest.SecurityContext `json:"securityContext,omitzero"`
	WorkingDir      string                   `json:"workingDir"`
}

func (j *job) settings() (container containerSettings) {
	set := func(name, value string) {
		if value != "" {
			container.Env = append(container.Env, manifest.EnvVar{Name: name, Value: literal(value)})
		}
	}
	container.SecurityContext = j.securityContext()
	container.WorkingDir = "/" // the image's own may be closed to our user
	set("PODTRIAGE_IMAGE", j.plugin.Image)
	set(record.PluginVariable, string(mustJSON(j.plugin)))
	set("PODTRIAGE_NODE", j.Node)
	if j.Pod != nil {
		set("PODTRIAGE_NAMESPACE", j.Namespace())
		set("PODTRIAGE_POD_NAME", j.Name())
		set(containerVariable, cmp.Or(j.app, j.stopped))
		set(cli.PodVariable, encodePod(j.specPod()))
		set(safetext.SealKeyVariable, j.sealKey)
	}
	set(cli.ScreenVariable, j.screenSocket)
	if j.live {
		set(cli.HandOverVariable, "1")
		for _, name := range []string{"TERM", "NO_COLOR", "PODTRIAGE_ASCII"} {
			set(name, os.Getenv(name))
		}
	}
	return container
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
	if j.live {
		args = append(args, "--stdin", "--tty")
	}
	args = append(args, "--attach=false", "--profile="+string(j.access.Name), "--custom", customFile, "--")
	return append(args, j.command()...)
}

// command is the container's, as its spec has it.
func (j *job) command() []string {
	command := append([]string{"podtriage"}, j.podtriageArgs()...)
	switch {
	case j.binaries != nil:
		command = shellCommand(waitScript)
	case j.streamsCall:
		command = []string{"podtriage", cli.CallFileFlag + imageCallFile}
	}
	for i, word := range command {
		command[i] = literal(word)
	}
	return command
}

func (j *job) podtriageArgs() []string {
	output := "json"
	if j.live {
		output = "tui"
	} else if j.events != nil {
		output = "ndjson"
	}
	return append(slices.Clone(j.args), "--output="+output)
}

func (j *job) logArgs(flags ...string) []string {
	return slices.Concat([]string{"logs", "pod/" + j.host, "--container=" + j.name}, flags)
}

func (j *job) attachArgs() []string {
	return []string{"attach", "pod/" + j.host, "--container=" + j.name, "--stdin", "--tty", "--quiet"}
}

// commands are the job's steps as lines for a shell.
func (j *job) commands() (lines []string) {
	if j.Pod == nil {
		j.host = j.name
		lines = []string{j.createNodePodCommand()}
	} else {
		const file = "CUSTOM-FILE"
		custom := "<(printf %s " + safetext.ShellWord(string(mustJSON(j.settings()))) + ")"
		j.host = j.Name()
		lines = []string{strings.Replace(j.client.Line(j.debugArgs(file)...), " --custom "+file, " --custom "+custom, 1)}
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
	}
	if err == nil {
		rep, err = j.await(ctx)
		r.secrets.takeFrom(&rep, j.hostUID)
	}
	if err != nil && ctx.Err() != nil {
		return rep, j.interrupt(ctx)
	}
	return rep, err
}

// launch adds one container, waits for its start, and sends it the call and the binary if its spec and image lack them.
func (r *Runner) launch(ctx context.Context, j *job) error {
	err := j.create(ctx)
	kind := kubectl.KindOf(err)
	j.madePod = j.Pod == nil && kind != kubectl.Forbidden && kind != kubectl.Refused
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
	case !j.streamsCall:
		return nil
	case j.ended:
		return j.endedEarly(ctx, pod)
	case j.binaries == nil:
		return j.sendCall(ctx)
	}
	if err := j.checkRoomFromInside(ctx); err != nil {
		return err
	}
	return j.upload(ctx)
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
	if j.Pod == nil {
		return j.createNodePod(ctx)
	}
	file, err := os.CreateTemp("", "podtriage-*.json")
	if err != nil {
		return fmt.Errorf("cannot write a file for --custom: %w", err)
	}
	defer os.Remove(file.Name())
	_, err = file.Write(mustJSON(j.settings()))
	err = errors.Join(err, file.Close())
	if err != nil {
		return fmt.Errorf("cannot write a file for --custom: %w", err)
	}
	j.host = j.Name()
	j.hostUID = j.Pod.Metadata.UID
	_, err = j.client.Output(ctx, j.debugArgs(file.Name())...)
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

func (j *job) vanished() error {
	return fmt.Errorf("pod %s was deleted during the run", j.host)
}
