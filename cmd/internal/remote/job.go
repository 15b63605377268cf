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
	"podtriage/cmd/internal/cli"
	"podtriage/cmd/internal/kubectl"
	"podtriage/internal/manifest"
	"podtriage/internal/safetext"
)

// namePrefix is how podtriage knows its own containers from the app's.
const namePrefix = "podtriage-"

// job is one debug container.
type job struct {
	Target
	client            kubectl.Client
	name              string
	image, pullPolicy string
	app               string // the container whose processes it sees, if any
	stopped           string // the app's container instead, when it is not running
	access            access
	handedIn          string
	args              []string
	purpose           string // said of all but the main run
	expected          time.Duration
	live              bool
	events            func([]byte)
	note              func(string)

	host, hostUID string // the pod that holds it; for a node, known once that is made
}

func newName() string { return namePrefix + strings.ToLower(rand.Text()[:5]) }

// custom is the partial container for --custom. The variables go here because --env splits at commas.
func (j *job) custom() []byte {
	var container struct {
		Env             []manifest.EnvVar        `json:"env"`
		SecurityContext manifest.SecurityContext `json:"securityContext,omitzero"`
	}
	set := func(name, value string) {
		if value != "" {
			container.Env = append(container.Env, manifest.EnvVar{Name: name, Value: literal(value)})
		}
	}
	container.SecurityContext = j.access.securityContext()
	set("PODTRIAGE_IMAGE", j.image)
	set("PODTRIAGE_NODE", j.Node)
	if j.Pod != nil {
		set("PODTRIAGE_NAMESPACE", j.Namespace())
		set("PODTRIAGE_POD_NAME", j.Name())
		set(containerVariable, cmp.Or(j.app, j.stopped))
		set(cli.PodVariable, j.handedIn)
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
	args = append(args, "--attach=false", "--profile="+string(j.access.Name), "--custom", customFile, "--", "podtriage")
	for _, arg := range j.args {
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
	custom := "<(printf %s " + safetext.ShellWord(string(j.custom())) + ")"
	lines := []string{strings.Replace(j.client.Line(j.debugArgs(file)...), " --custom "+file, " --custom "+custom, 1)}
	j.host = j.Name()
	if j.Pod == nil {
		j.host = "NODE-POD"
		lines = append(lines, "# NODE-POD is the name that this prints.")
	}
	lines = append(lines, "# Once the container has started:")
	if j.live {
		lines = append(lines, j.client.Line(j.attachArgs()...))
	}
	lines = append(lines, j.client.Line(j.logArgs("--follow")...))
	if j.Pod == nil {
		lines = append(lines, j.client.Line(j.deleteArgs()...))
	}
	return lines
}

// execute adds the container and waits for its report.
func (r *Runner) execute(ctx context.Context, j *job) (report.Report, error) {
	err := j.create(ctx)
	kind := kubectl.KindOf(err)
	mayExist := j.host != "" && kind != kubectl.Forbidden && kind != kubectl.Refused
	if j.Pod == nil && mayExist {
		defer r.deleteNodePod(ctx, j)
	}
	if err != nil {
		return report.Report{}, j.describeCreation(err)
	}
	r.Announce(j.announcement())
	rep, err := j.await(ctx)
	if err != nil && ctx.Err() != nil {
		return rep, j.interrupted()
	}
	return rep, err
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
	switch kind := kubectl.KindOf(err); {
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
	return fmt.Errorf("interrupted; the container ends by itself, and then its report is in: %s | podtriage show -", j.client.Line(j.logArgs()...))
}
