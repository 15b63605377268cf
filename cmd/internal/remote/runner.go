package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"podtriage/checks/report"
	"podtriage/cmd/internal/binaries"
	"podtriage/cmd/internal/kubectl"
	"podtriage/internal/debugprofile"
	"podtriage/internal/manifest"
	"podtriage/probes/record"
)

// Runner runs one podtriage command in targets of one namespace, any number at a time.
type Runner struct {
	Client            kubectl.Client
	Image, PullPolicy string
	// With no Image, one of Binaries is handed in to a container of the app's image, or of BaseImage.
	Binaries   *binaries.Folder
	BaseImage  string        // DefaultBaseImage if empty
	Privileged bool          // read the app from a privileged container
	Container  string        // the app's; picked if empty
	Args       []string      // podtriage's, without --output
	PID        int           // the --pid among Args
	ReadsApp   bool          // the command looks at the app's environment or files
	Stacks     bool          // --stacks is among Args
	PodFile    *manifest.Pod // handed in instead of the live pod
	Watch      Watch         // zero to leave the duration alone
	Deadline   time.Duration // the longest that Args may take
	Force      bool          // enter a pod however little memory it has left
	Live       bool          // show podtriage's screen on our terminal
	// Hurry keeps a pod from waiting for what another finds out about their image or user. That may cost it a container.
	Hurry bool
	// Events, if set, gets each line of -o ndjson as it comes.
	Events func(line []byte)
	// Announce is told of each container that is added, and Note of what the user should know besides.
	Announce, Note func(text string)

	scouts           sync.Map // of *scouted
	trials           sync.Map // of *imageTrial, by image
	architectures    sync.Map // by node
	execAllowed      sync.Map // by namespace
	owners           sync.Map // of *foundOwner, by address
	summaries        sync.Map // of *nodeSummary, by node
	architectureLock sync.Mutex
	levelOnce        sync.Once
	level            string
	linksOnce        sync.Once
	services         serviceList
	secrets          keyring
}

// Outcome is a finished run.
type Outcome struct {
	Report report.Report
	// Local is true when podtriage could not start or its log is out of reach, and the report was made here.
	Local bool
}

// run examines a node, or one container of a pod.
func (r *Runner) run(ctx context.Context, target Target) (Outcome, error) {
	rep, err := r.examine(ctx, target)
	if lost, ok := errors.AsType[*lostLogError](err); ok {
		r.Note(lost.note())
		return Outcome{Report: lost.kept, Local: true}, nil
	}
	died, local := errors.AsType[*tooLongError](err)
	if local {
		rep = r.proveExecLimit(ctx, target, died)
		err = nil
	}
	plugin := r.plugin()
	plugin.AppImage = rep.Measurements.Plugin != nil && rep.Measurements.Plugin.AppImage
	plugin.PtraceForbiddenBy = r.ptraceForbiddenBy(ctx, target, rep)
	rep.Measurements.Plugin = &plugin
	AimCommands(&rep, r.Client)
	return Outcome{Report: rep, Local: local}, err
}

func (r *Runner) examine(ctx context.Context, target Target) (report.Report, error) {
	if err := r.checkExec(ctx, target); err != nil {
		return report.Report{}, err
	}
	j, err := r.prepare(ctx, target, r.scout)
	if j != nil && j.binaries != nil && ctx.Err() != nil {
		return report.Report{}, j.interrupt(ctx)
	}
	if err == nil {
		err = r.chooseStream(ctx, j)
	}
	if err != nil {
		return report.Report{}, err
	}
	rep, err := r.execute(ctx, j)
	if errors.Is(err, errNoStream) {
		if err := j.doWithoutStream(err.Error()); err != nil {
			return rep, err
		}
		j.name = newName()
		rep, err = r.execute(ctx, j)
	}
	if j.withoutPtrace != nil && kubectl.KindOf(err) == kubectl.Refused {
		j.dropPtrace()
		rep, err = r.execute(ctx, j)
	}
	if target.Pod != nil && j.access.Name != debugprofile.Restricted && kubectl.KindOf(err) == kubectl.Refused {
		r.Note(fmt.Sprintf("The app can be read only %s, which the cluster refuses. What needs that will be unknown.", j.access))
		j.access = leastAccess(target.Pod)
		return r.execute(ctx, j)
	}
	return rep, err
}

// chooseStream uses kubectl exec with podtriage's own image only to keep a secret out of the spec.
func (r *Runner) chooseStream(ctx context.Context, j *job) error {
	if j.streamsCall || !j.mayHoldSecret() {
		return nil
	}
	if !r.mayExec(ctx, j.Target) {
		return j.doWithoutStream("you may not use kubectl exec")
	}
	j.streamsCall = true
	return nil
}

// scoutFunc finds out who the app runs as, by a look from inside the pod.
type scoutFunc func(context.Context, *job) (identity, bool, error)

func (r *Runner) prepare(ctx context.Context, target Target, scout scoutFunc) (*job, error) {
	if err := r.Check(ctx, target); err != nil {
		return nil, err
	}
	j := r.newJob(target)
	if target.Pod == nil {
		j.access = nodeAccess()
		j.nodeFolders = nodeFolders(r.hasCgroupV1(ctx, target.Node))
		return j, nil
	}
	pod := target.Pod
	container, err := appContainer(pod, cmp.Or(target.other.name, r.Container))
	if err == nil {
		err = checkRunning(pod)
	}
	if err != nil {
		return nil, err
	}
	j.access = leastAccess(pod)
	j.spec = container
	if j.binaries != nil {
		r.useAppImage(j)
	}
	r.handIn(j)
	if pod.StatusOf(container.Name).State.Running == nil {
		r.Note(fmt.Sprintf("Container %s of pod %s is not running, so only the pod around it can be examined.", container.Name, j.Name()))
		j.stopped = container.Name
		return j, nil
	}
	j.app = container.Name
	r.planWatch(j, container)
	if r.Privileged {
		j.access = access{Profile: debugprofile.ForConfinedApp()}
	}
	if !r.ReadsApp || r.Privileged {
		return j, nil
	}
	id, known, err := r.identify(ctx, j, container, scout)
	if known && !j.waiting && r.allows(ctx, j, id.access()) {
		j.access = id.access()
	}
	if !j.waiting && r.asksForPtrace(ctx, j, id) {
		j.addPtrace()
	}
	return j, err
}

func (r *Runner) handIn(j *job) {
	j.handedIn = cmp.Or(r.PodFile, j.Pod)
	if encodePod(j.handedIn) == "" {
		r.Note("The pod's spec is too large to hand in, so its probes are neither named nor replayed.")
	}
}

func (r *Runner) coverProbes(j *job, container manifest.Container) {
	watch, missed := r.Watch.cover(inSight(j.Pod, container)...)
	if watch > 0 {
		j.args = append(j.args, fmt.Sprintf("--duration=%.0fs", watch.Seconds()))
		j.deadline += watch
		r.Note(fmt.Sprintf("Watching for %.0f s, to see each exec probe twice; -d after -- changes that.", watch.Seconds()))
	}
	if missed > 0 {
		r.Note(fmt.Sprintf("An exec probe runs only every %.0f s. To watch it: -- probes -d %.0fs",
			missed.Seconds(), (2*missed + lastRunWait).Seconds()))
	}
}

// allows tells the user if the namespace forbids the access.
func (r *Runner) allows(ctx context.Context, j *job, wanted access) bool {
	if wanted.Name == debugprofile.Restricted {
		return true
	}
	level := r.securityLevel(ctx, j.Namespace())
	allowed := wanted.Name.AllowedAt(level)
	if !allowed {
		r.Note(fmt.Sprintf("The app can be read only %s, which the namespace's %s level forbids. What needs that will be unknown.",
			wanted, level))
	}
	return allowed
}

// plugin is what the commands in a report must repeat of the user's call.
func (r *Runner) plugin() record.Plugin {
	return record.Plugin{
		Kubeconfig: r.Client.Kubeconfig, Context: r.Client.Context, Namespace: r.Client.Namespace,
		Image: r.Image, BaseImage: r.BaseImage, PullPolicy: r.PullPolicy, Privileged: r.Privileged,
	}
}

func (r *Runner) newJob(target Target) *job {
	j := &job{
		Target: target, client: r.Client.In(target.Namespace()), name: newName(), image: r.Image, pullPolicy: r.PullPolicy,
		plugin: r.plugin(), args: slices.Clone(r.Args), deadline: r.Deadline, live: r.Live, events: r.Events, note: r.Note,
		sealKey: sealKey().Public(),
	}
	if r.Live && target.Pod != nil {
		j.screenSocket = screenSocket()
	}
	if r.Image == "" {
		j.binaries = r.Binaries
		j.streamsCall = true
		j.arch = r.architecture(target.Node)
		r.useBaseImage(j)
	}
	return j
}
