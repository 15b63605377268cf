package exectime

import (
	"context"
	"os"
	"runtime"
	"slices"
	"time"

	"podtriage/internal/method"
	"podtriage/probes/internal/kernel/owncpu"
	"podtriage/probes/internal/shared/pace"
)

const (
	// Cheap cases get this many rounds first, so that they have a median even if one shell uses up the budget.
	headStart         = 2
	singleSampleAbove = method.SingleStartAbove
	// A case's first sample may use this share of the remaining budget, so that later cases get a sample too.
	firstSampleShare = 0.6
	// longestStartUp caps how much of our own earlier CPU use counts against the budget, for reading a huge environment.
	longestStartUp = 500 * time.Millisecond
	// A child is not started with less CPU than this, which would be too little to show anything.
	minAllowance = 20 * time.Millisecond
	// A Quick run starts no new round after quickRepeatsWithin. Only a throttled run takes that long.
	quickRepeatsWithin = 1500 * time.Millisecond
	// SmallEnvironment is the number of variables up to which a start costs almost nothing. Such cases are timed first.
	SmallEnvironment = 500
)

// Budget says how much the children may take, and how fast.
type Budget struct {
	CPU    time.Duration
	Rounds int
	// Quick says that every case is cheap. They then get no head start, and fewer rounds if the pod is short of CPU.
	Quick bool
	Pace  *pace.Pacer
	// LeastCores is the CPU that the children get even when the pod has none to spare.
	LeastCores float64
}

// restAfter waits until the pod can afford more, given the CPU that a child has just used.
func (b Budget) restAfter(ctx context.Context, used time.Duration) {
	b.Pace.Rest(ctx, time.Duration(float64(used)/b.LeastCores))
}

// Case is one command under one environment.
type Case struct {
	Path string
	Args []string
	Env  []string
	// Cheap is true when the command takes little CPU under any environment.
	Cheap bool
	// After is a shorter case that must finish first, to show that this one can. A shell that we kill in the middle of
	// a pipeline would leave orphans to the app's PID 1.
	After *Case

	Samples []Sample
	Err     error
}

// Run samples the cases in rounds, so that noise affects all alike. List the most important case first. It returns the
// CPU that it used, which stays within the budget.
func Run(ctx context.Context, cases []*Case, budget Budget, progress func(float64)) time.Duration {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	devNull, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		for _, startCase := range cases {
			startCase.Err = err
		}
		return 0
	}
	defer func() { _ = devNull.Close() }()
	own, _ := owncpu.Of(os.Getpid())
	s := schedule{devNull: devNull, budget: budget, usedBefore: owncpu.Used() - min(own, longestStartUp)}

	cases = slices.Clone(cases)
	slices.SortStableFunc(cases, func(a, b *Case) int { return a.rank() - b.rank() })
	began := time.Now()
	s.warmUp(ctx, cases)
	sample := func(startCase *Case) {
		if allowance := startCase.allowance(s.left()); allowance > 0 && len(startCase.Samples) < budget.Rounds && ctx.Err() == nil {
			startCase.record(s.start(ctx, startCase, allowance))
		}
	}
	for range headStart {
		for _, startCase := range cases {
			if startCase.Cheap && !budget.Quick {
				sample(startCase)
			}
		}
	}
	for round := range budget.Rounds {
		if budget.Quick && round > 0 && time.Since(began) > quickRepeatsWithin {
			break
		}
		for _, startCase := range cases {
			sample(startCase)
			progress(min(max(float64(round)/float64(budget.Rounds), float64(s.spent())/float64(budget.CPU)), 0.99))
		}
	}
	return s.spent()
}

type schedule struct {
	devNull    *os.File
	budget     Budget
	usedBefore time.Duration
}

func (s *schedule) spent() time.Duration { return owncpu.Used() - s.usedBefore }

func (s *schedule) left() time.Duration { return s.budget.CPU - s.spent() }

func (s *schedule) start(ctx context.Context, startCase *Case, allowance time.Duration) (Sample, error) {
	sample, err := runChild(ctx, startCase, s.devNull, allowance, s.budget)
	s.budget.restAfter(ctx, min(sample.CPU, longestStep))
	return sample, err
}

// warmUp pages each program in, under the smallest environment that it will get.
func (s *schedule) warmUp(ctx context.Context, cases []*Case) {
	smallest := map[string]*Case{}
	for _, startCase := range cases {
		if known := smallest[startCase.Path]; startCase.After == nil && (known == nil || len(startCase.Env) < len(known.Env)) {
			smallest[startCase.Path] = startCase
		}
	}
	for _, startCase := range cases {
		if allowance := startCase.allowance(s.left()); smallest[startCase.Path] == startCase && allowance > 0 && ctx.Err() == nil {
			// A warm-up that had to be killed is not repeated, so it counts as the sample.
			if sample, err := s.start(ctx, startCase, allowance); sample.Stopped {
				startCase.record(sample, err)
			}
		}
	}
}

func (c *Case) rank() int {
	switch {
	case c.Cheap || len(c.Env) <= SmallEnvironment:
		return 0
	case c.After == nil:
		return 1
	}
	return 2
}

// allowance is the CPU that the case's next sample may use, or 0 for no further sample.
func (c *Case) allowance(left time.Duration) time.Duration {
	const headroom = 1.5 // over the last sample, so that a repeat is seldom stopped
	model := c
	if len(c.Samples) == 0 && c.After != nil {
		model = c.After
	}
	switch {
	case c.Err != nil || left < minAllowance:
		return 0
	case len(model.Samples) == 0 && model == c:
		return time.Duration(float64(left) * firstSampleShare)
	case len(model.Samples) == 0:
		return 0
	}
	last := model.Samples[len(model.Samples)-1]
	if last.Stopped || (model == c && last.CPU > singleSampleAbove) || float64(last.CPU)*headroom > float64(left) {
		return 0
	}
	return left
}

// record adds a sample. One that failed or was killed is kept only if there is no other.
func (c *Case) record(sample Sample, err error) {
	switch {
	case len(c.Samples) > 0 && (err != nil || sample.Stopped):
	case err != nil:
		c.Err = err
	default:
		c.Samples = append(c.Samples, sample)
	}
}
