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
	// Cheap cells get this many rounds first, so that they have a median even if one shell takes all the time.
	headStart         = 2
	singleSampleAbove = method.SingleStartAbove
	// A first sample may use this share of what is left, so that the cells after it get one too.
	firstSampleShare = 0.6
	// Reading a huge environment counts against the budget. What the process used beyond this was other work.
	longestStartUp = 500 * time.Millisecond
	// Less than this cannot show anything.
	leastAllowance = 20 * time.Millisecond
	// quickRepeatsWithin is several times what all quick rounds take when they need no rests.
	quickRepeatsWithin = 1500 * time.Millisecond
	// SmallEnvironment is how many variables cost next to nothing. Such cells are timed before the budget can run out.
	SmallEnvironment = 500
)

// Budget says how much the children may take, and how fast.
type Budget struct {
	CPU    time.Duration
	Rounds int
	// Quick is for cells that all cost little. They need no head start, and no repeats if they must rest long.
	Quick bool
	Pace  *pace.Pacer
	// LeastCores is what the children get however little the pod has to spare.
	LeastCores float64
}

// restAfter waits until the pod can afford more, given the CPU that a child has just used.
func (b Budget) restAfter(ctx context.Context, used time.Duration) {
	b.Pace.Rest(ctx, time.Duration(float64(used)/b.LeastCores))
}

// Cell is one command under one environment.
type Cell struct {
	Path string
	Args []string
	Env  []string
	// Cheap is true when the command takes little CPU under any environment.
	Cheap bool
	// After is a cell that does a part of this one's work. This one runs only if it can finish,
	// since a shell that is killed in a pipeline leaves its children to the app's process 1.
	After *Cell

	Samples []Sample
	Err     error
}

// Run fills in the cells' samples, interleaved so that noise falls on all alike. The cells come in
// the order of their importance. It gives the CPU that it used, which stays within budget.
func Run(ctx context.Context, cells []*Cell, budget Budget, progress func(float64)) time.Duration {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	devNull, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		for _, cell := range cells {
			cell.Err = err
		}
		return 0
	}
	defer func() { _ = devNull.Close() }()
	own, _ := owncpu.Of(os.Getpid())
	s := schedule{devNull: devNull, budget: budget, usedBefore: owncpu.Used() - min(own, longestStartUp)}

	cells = slices.Clone(cells)
	slices.SortStableFunc(cells, func(a, b *Cell) int { return a.rank() - b.rank() })
	began := time.Now()
	s.warmUp(ctx, cells)
	sample := func(cell *Cell) {
		if allowance := cell.allowance(s.left()); allowance > 0 && len(cell.Samples) < budget.Rounds && ctx.Err() == nil {
			cell.record(s.start(ctx, cell, allowance))
		}
	}
	for range headStart {
		for _, cell := range cells {
			if cell.Cheap && !budget.Quick {
				sample(cell)
			}
		}
	}
	for round := range budget.Rounds {
		if budget.Quick && round > 0 && time.Since(began) > quickRepeatsWithin {
			break
		}
		for _, cell := range cells {
			sample(cell)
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

func (s *schedule) start(ctx context.Context, cell *Cell, allowance time.Duration) (Sample, error) {
	sample, err := runChild(ctx, cell, s.devNull, allowance, s.budget)
	s.budget.restAfter(ctx, min(sample.CPU, longestStep))
	return sample, err
}

// warmUp pages each program in, under the smallest environment that it will get.
func (s *schedule) warmUp(ctx context.Context, cells []*Cell) {
	smallest := map[string]*Cell{}
	for _, cell := range cells {
		if known := smallest[cell.Path]; cell.After == nil && (known == nil || len(cell.Env) < len(known.Env)) {
			smallest[cell.Path] = cell
		}
	}
	for _, cell := range cells {
		if allowance := cell.allowance(s.left()); smallest[cell.Path] == cell && allowance > 0 && ctx.Err() == nil {
			// A program that never ends gets no second start, so this one has to be its sample.
			if sample, err := s.start(ctx, cell, allowance); sample.Stopped {
				cell.record(sample, err)
			}
		}
	}
}

func (c *Cell) rank() int {
	switch {
	case c.Cheap || len(c.Env) <= SmallEnvironment:
		return 0
	case c.After == nil:
		return 1
	}
	return 2
}

// allowance is the CPU that the cell's next sample may use, or 0 for no further sample.
func (c *Cell) allowance(left time.Duration) time.Duration {
	const headroom = 1.5 // over the last sample, so that a repeat is seldom stopped
	model := c
	if len(c.Samples) == 0 && c.After != nil {
		model = c.After
	}
	switch {
	case c.Err != nil || left < leastAllowance:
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

// record keeps a stopped sample only for want of a whole one.
func (c *Cell) record(sample Sample, err error) {
	switch {
	case len(c.Samples) > 0 && (err != nil || sample.Stopped):
	case err != nil:
		c.Err = err
	default:
		c.Samples = append(c.Samples, sample)
	}
}
