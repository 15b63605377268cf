package remote

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"podtriage/checks/report"
	"podtriage/internal/manifest"
	"podtriage/probes/record"
)

const (
	// maxOthers bounds the debug containers of one command, as none can be removed. The rest are unknown.
	maxOthers = 7
	// othersWait is how long they may outlast the app's run: enough for one that had to learn its IDs first.
	othersWait = 30 * time.Second
)

// screenSocket tells this command's live screen from a colleague's in the same pod.
var screenSocket = sync.OnceValue(newName)

// otherContainer makes a Target of one of a pod's containers that is not taken for the app.
type otherContainer struct {
	name string
	args []string
}

// others gives a target for each further container that Examine looks at.
func (r *Runner) others(target Target, scope Scope) (others []Target) {
	if target.Pod == nil || len(scope.OtherArgs) == 0 || !target.Runs() {
		return nil
	}
	app, err := appContainer(target.Pod, r.Container)
	if err != nil {
		return nil
	}
	for _, container := range target.Pod.Spec.LongRunning() {
		running := target.Pod.StatusOf(container.Name).State.Running != nil
		if container.Name != app.Name && running && len(others) < maxOthers {
			target.other = otherContainer{name: container.Name, args: scope.OtherArgs}
			others = append(others, target)
		}
	}
	return others
}

// planWatch makes the job of another container a quiet one: the terminal and the stream are the app's.
func (r *Runner) planWatch(j *job, container manifest.Container) {
	if j.other.name == "" {
		r.coverProbes(j, container)
		return
	}
	j.args = slices.Clone(j.other.args)
	j.live = false
	j.events = nil
}

// otherRuns examine the pod's other containers: beside the app's run, or after it if the pod's free memory is not known.
type otherRuns struct {
	examined []record.OtherContainer
	// start examines the containers, so many at a time. It is nil if they run beside the app.
	start   func(atOnce int)
	running sync.WaitGroup
	rounds  int
	cancel  context.CancelFunc
}

func (r *Runner) startOthers(ctx context.Context, others []Target, room room) *otherRuns {
	ctx, cancel := context.WithCancel(ctx)
	runs := &otherRuns{cancel: cancel, examined: slices.Grow([]record.OtherContainer(nil), len(others))[:len(others)]}
	if fit := room.fits - 1; !room.blind && fit < len(others) {
		for i := fit; i < len(others); i++ {
			runs.examined[i] = record.OtherContainer{
				Name:  quote(others[i].other.name),
				Error: "the pod has too little free memory for one more debug container at the same time",
			}
		}
		others = others[:fit]
	}
	start := func(atOnce int) {
		runs.rounds = (len(others) + atOnce - 1) / atOnce
		turns := make(chan struct{}, atOnce)
		for i, other := range others {
			runs.running.Go(func() {
				turns <- struct{}{}
				defer func() { <-turns }()
				rep, err := r.examine(ctx, other)
				if err != nil && ctx.Err() != nil {
					err = errors.New("its watch had not ended with the app's")
				}
				runs.examined[i] = recordOther(other.other.name, rep, err)
			})
		}
	}
	if room.blind {
		runs.start = start
	} else {
		start(maxOthers)
	}
	return runs
}

// finish is called when the app's run has ended. What that saw of the app's memory tells how many containers fit.
func (o *otherRuns) finish(app *record.Vitals, runTime time.Duration) []record.OtherContainer {
	wait := othersWait
	if o.start != nil {
		atOnce := 1
		if app != nil && app.Memory != nil {
			free := app.Memory.LimitBytes - app.Memory.WorkingSetBytes + app.Memory.ReclaimableBytes
			atOnce = max(int(free/containerBytes), 1)
		}
		o.start(atOnce)
		wait = time.Duration(o.rounds) * (othersWait + runTime)
	}
	limit := time.AfterFunc(wait, o.cancel)
	defer limit.Stop()
	o.running.Wait()
	return o.examined
}

func (o *otherRuns) stop() {
	o.cancel()
	o.running.Wait()
}

func recordOther(name string, rep report.Report, err error) record.OtherContainer {
	measured := rep.Measurements
	if err == nil && (measured.Vitals == nil || !measured.Finished(record.SensorApp)) {
		err = errors.New("its watch was cut short")
	}
	if err != nil {
		return record.OtherContainer{Name: quote(name), Error: quote(err.Error())}
	}
	return measured.AsOtherContainer(quote(name))
}
