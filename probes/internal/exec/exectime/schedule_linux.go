package exectime

import (
	"context"
	"os"
	"runtime"
	"slices"
	"time"

	"podtriage/internal/method"

	"golang.org/x/sys/unix"
)

const (
	rounds = method.StartRounds
	// Cheap cells get this many rounds first, so that they have a median even if one shell takes all the time.
	headStart         = 2
	singleSampleAbove = method.SingleStartAbove
	// A first sample may use this share of what is left, so that the cells after it get one too.
	firstSampleShare = 0.6
	// Reading a huge environment counts against the budget. What the process used beyond this was other work.
	longestStartUp = 500 * time.Millisecond
	// Less than this cannot show anything.
	leastAllowance = 20 * time.Millisecond
	// Environments up to this size cost next to nothing, and are timed before the budget can run out.
	smallEnvironment = 500
)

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
func Run(ctx context.Context, cells []*Cell, budget time.Duration, progress func(float64)) time.Duration {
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
	s := schedule{devNull: devNull}
	own, _ := cpuClock(unix.CLOCK_PROCESS_CPUTIME_ID)
	s.ownStart = max(own-longestStartUp, 0)

	cells = slices.Clone(cells)
	slices.SortStableFunc(cells, func(a, b *Cell) int { return a.rank() - b.rank() })
	s.warmUp(ctx, cells, budget)
	sample := func(cell *Cell) {
		if allowance := cell.allowance(budget - s.spent()); allowance > 0 && len(cell.Samples) < rounds && ctx.Err() == nil {
			cell.record(s.start(ctx, cell, allowance))
		}
	}
	for range headStart {
		for _, cell := range cells {
			if cell.Cheap {
				sample(cell)
			}
		}
	}
	for round := range rounds {
		for _, cell := range cells {
			sample(cell)
			progress(min(max(float64(round)/rounds, float64(s.spent())/float64(budget)), 0.99))
		}
	}
	return s.spent()
}

type schedule struct {
	devNull  *os.File
	ownStart time.Duration
	children time.Duration
}

func (s *schedule) spent() time.Duration {
	own, _ := cpuClock(unix.CLOCK_PROCESS_CPUTIME_ID)
	return own - s.ownStart + s.children
}

func (s *schedule) start(ctx context.Context, cell *Cell, allowance time.Duration) (Sample, error) {
	sample, err := runChild(ctx, cell, s.devNull, allowance)
	s.children += sample.CPU
	return sample, err
}

// warmUp pages each program in, under the smallest environment that it will get.
func (s *schedule) warmUp(ctx context.Context, cells []*Cell, budget time.Duration) {
	smallest := map[string]*Cell{}
	for _, cell := range cells {
		if known := smallest[cell.Path]; cell.After == nil && (known == nil || len(cell.Env) < len(known.Env)) {
			smallest[cell.Path] = cell
		}
	}
	for _, cell := range cells {
		if allowance := cell.allowance(budget - s.spent()); smallest[cell.Path] == cell && allowance > 0 && ctx.Err() == nil {
			// A program that never ends gets no second start, so this one has to be its sample.
			if sample, err := s.start(ctx, cell, allowance); sample.Stopped {
				cell.record(sample, err)
			}
		}
	}
}

func (c *Cell) rank() int {
	switch {
	case c.Cheap || len(c.Env) <= smallEnvironment:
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
