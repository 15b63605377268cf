package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"podtriage/cmd/internal/kubectl"
	"podtriage/internal/debugprofile"
	"podtriage/internal/manifest"
)

// DefaultBaseImage is small, has a shell, and is mirrored nearly everywhere.
const DefaultBaseImage = "busybox"

// nodesPerCall keeps a command line within the limit of Windows.
const nodesPerCall = 100

// errUnfit is an image in which no container can wait for the binary.
var errUnfit = errors.New("has no shell with chmod, sleep, tee and wc, or no folder to write to")

// Check finds out, by reading alone, whether podtriage can be handed in to the targets.
func (r *Runner) Check(ctx context.Context, targets ...Target) error {
	if r.Image != "" {
		return nil
	}
	if _, err := r.Binaries.Any(); err != nil {
		return &CallError{err.Error()}
	}
	targets = slices.DeleteFunc(slices.Clone(targets), func(t Target) bool { return !t.Runs() })
	r.readArchitectures(ctx, targets)
	for _, target := range targets {
		arch := r.architecture(target.Node)
		if _, err := r.Binaries.For(arch); arch != "" && err != nil {
			return &CallError{fmt.Sprintf("node %s is %s, and %v", target.Node, arch, err)}
		}
	}
	return nil
}

// readArchitectures leaves a node's empty if the user may not read it.
func (r *Runner) readArchitectures(ctx context.Context, targets []Target) {
	// Whoever finds a node asked for must also find its answer.
	r.architectureLock.Lock()
	defer r.architectureLock.Unlock()
	var nodes []string
	for _, target := range targets {
		if _, asked := r.architectures.LoadOrStore(target.Node, ""); !asked {
			nodes = append(nodes, "node/"+target.Node)
		}
	}
	const columns = "--output=custom-columns=NAME:.metadata.name,ARCH:.status.nodeInfo.architecture"
	for some := range slices.Chunk(nodes, nodesPerCall) {
		table, _ := r.Client.Output(ctx, slices.Concat([]string{"get"}, some, []string{columns, "--no-headers"})...)
		for line := range strings.Lines(table) {
			if row := strings.Fields(line); len(row) == 2 {
				r.architectures.Store(row[0], row[1])
			}
		}
	}
}

func (r *Runner) architecture(node string) string {
	stored, _ := r.architectures.Load(node)
	arch, _ := stored.(string)
	return arch
}

// checkExec keeps us from adding a container that could never get its binary.
func (r *Runner) checkExec(ctx context.Context, target Target) error {
	if r.Image == "" && !r.mayExec(ctx, target) {
		return fmt.Errorf("%w, as you lack a right: create on pods/exec; nothing was changed; ask for it, or %s", ErrUpload, offerImage)
	}
	return nil
}

func (r *Runner) mayExec(ctx context.Context, target Target) bool {
	if _, allowed := r.execAllowed.Load(target.Namespace()); allowed {
		return true
	}
	object := "pods"
	if target.Pod != nil {
		object = target.String()
	}
	if r.Client.In(target.Namespace()).Denied(ctx, "create", object, "exec") {
		return false
	}
	r.execAllowed.Store(target.Namespace(), true)
	return true
}

// useBaseImage is for a node, and for an app whose own image is unfit.
func (r *Runner) useBaseImage(j *job) {
	j.image = cmp.Or(r.BaseImage, DefaultBaseImage)
	j.pullPolicy = cmp.Or(r.PullPolicy, "IfNotPresent")
	j.plugin.AppImage = false
}

// useAppImage never asks for a pull, which could move the tag that the app restarts from.
func (r *Runner) useAppImage(j *job) {
	if provedUnfit(j.Pod, j.spec.Image) {
		return
	}
	j.image = j.spec.Image
	j.plugin.AppImage = true
	if j.pullPolicy == "Always" {
		j.pullPolicy = "IfNotPresent"
	}
}

// provedUnfit reads what became of the containers of earlier runs.
func provedUnfit(pod *manifest.Pod, image string) bool {
	return slices.ContainsFunc(pod.Spec.EphemeralContainers, func(earlier manifest.Container) bool {
		waited := slices.Contains(earlier.Command, literal(waitScript))
		return waited && earlier.Image == image && showsUnfit(pod.StatusOf(earlier.Name))
	})
}

func showsUnfit(status manifest.ContainerStatus) bool {
	detail := cmp.Or(status.State.Terminated, status.State.Waiting)
	return detail != nil && (detail.ExitCode == unfitCode || isWrongImage(detail.Message))
}

// imageTrial lets one pod find out whether an image is fit, for all that have it.
type imageTrial struct {
	first sync.Once
	unfit bool
}

// stage starts the job's container, from the base image if the app's own turns out to be unfit.
func (r *Runner) stage(ctx context.Context, j *job) (err error) {
	if !j.plugin.AppImage {
		return r.launch(ctx, j)
	}
	trial := new(imageTrial)
	if !r.Hurry {
		shared, _ := r.trials.LoadOrStore(j.image, trial)
		trial = shared.(*imageTrial)
	}
	tried := false
	trial.first.Do(func() {
		tried = true
		err = r.launch(ctx, j)
		trial.unfit = errors.Is(err, errUnfit)
	})
	if !tried && !trial.unfit {
		err = r.launch(ctx, j)
	}
	if !trial.unfit && !errors.Is(err, errUnfit) {
		return err
	}
	r.useBaseImage(j)
	r.Announce(fmt.Sprintf("The app's image %v, so %s takes its place.", errUnfit, j.image))
	j.name = newName()
	return r.launch(ctx, j)
}

// endedEarly explains a container that ended while it should have waited for the binary.
func (j *job) endedEarly(ctx context.Context, pod *manifest.Pod) error {
	if showsUnfit(pod.StatusOf(j.name)) {
		return j.unfit()
	}
	log, logErr := j.readLog(ctx, logWait, new(int))
	_, err := j.outcome(pod, log, logErr)
	return err
}

func (j *job) unfit() error {
	return fmt.Errorf("%w: image %s %w; name another with --base-image, or %s", ErrUpload, j.image, errUnfit, offerImage)
}

// scoutInPlace starts the job's own container the way the app's was started, and looks from there
// before the run. Only an app that has changed its user since then costs a second container.
func (r *Runner) scoutInPlace(ctx context.Context, j *job) (identity, bool, error) {
	least := j.access
	if !startsUnprivileged(j.Pod, j.spec) && debugprofile.Baseline.AllowedAt(r.securityLevel(ctx, j.Namespace())) {
		j.access = access{Profile: debugprofile.Profile{Name: debugprofile.Baseline}}
	}
	j.scoutArgs = r.scoutJob(j).args
	defer func() { j.scoutArgs = nil }()
	err := r.stage(ctx, j)
	if kubectl.KindOf(err) == kubectl.Refused && j.access != least {
		j.access = least
		err = r.stage(ctx, j)
	}
	if err != nil {
		return identity{}, false, err
	}
	app := j.scoutReport.Measurements.App
	id, known := seenIdentity(app)
	if !known || (app.Readable || !r.allows(ctx, j, id.access())) && !r.asksForPtrace(ctx, j, id) {
		return id, known, nil
	}
	j.stop(ctx)
	j.name = newName()
	j.waiting = false
	return id, true, nil
}

// startsUnprivileged is true if the spec rules out that the container starts as root.
func startsUnprivileged(pod *manifest.Pod, app manifest.Container) bool {
	if uid := cmp.Or(app.SecurityContext.RunAsUser, pod.Spec.SecurityContext.RunAsUser); uid != nil {
		return *uid != 0
	}
	nonRoot := cmp.Or(app.SecurityContext.RunAsNonRoot, pod.Spec.SecurityContext.RunAsNonRoot)
	return nonRoot != nil && *nonRoot
}

// securityContext is what --custom changes in the profile. An image that is not ours may have any
// user, so where the access names none the container starts like the app's.
func (j *job) securityContext() manifest.SecurityContext {
	if j.binaries == nil || j.access.User != nil {
		return j.access.securityContext()
	}
	app := j.spec.SecurityContext
	knownUser := j.plugin.AppImage || cmp.Or(app.RunAsUser, j.Pod.Spec.SecurityContext.RunAsUser) != nil
	if j.access.Name == debugprofile.Restricted && (!knownUser || !startsUnprivileged(j.Pod, j.spec)) {
		return access{Profile: debugprofile.Least(true)}.securityContext()
	}
	return manifest.SecurityContext{
		RunAsUser: app.RunAsUser, RunAsGroup: app.RunAsGroup, RunAsNonRoot: new(j.access.Name == debugprofile.Restricted),
		AllowPrivilegeEscalation: new(false),
	}
}
