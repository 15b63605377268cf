//go:build linux

package testlab

import (
	"flag"
	"math"
	"runtime"
	"strconv"
	"sync"
	"testing"
	"time"
)

// startGap spreads out the tests' starts, which is when most of them use the CPU.
const startGap = 50 * time.Millisecond

// A group is a kind of test. Tests run beside others of their own group only.
type group struct{ perCore int }

var (
	waiting   = &group{perCore: 8} // each uses about a tenth of a core
	quiet     = &group{perCore: 2}
	computing = &group{perCore: 1}
)

// Main is the TestMain of a package that uses [Parallel] and [Quiet]. It lifts Go's limit of one
// test a core, as those two have their own. A -parallel flag still holds.
func Main(m *testing.M) (exitCode int) {
	flag.Parse()
	given := false
	flag.Visit(func(f *flag.Flag) { given = given || f.Name == "test.parallel" })
	if !given {
		_ = flag.Set("test.parallel", strconv.Itoa(math.MaxInt32)) // a number always parses
	}
	return m.Run()
}

// Parallel is t.Parallel for a test that mostly waits, and so runs beside many others.
// A test whose subtests call it calls plain t.Parallel itself, so that it takes no place from them.
func Parallel(t *testing.T) {
	t.Helper()
	machine.join(t, waiting)
}

// Quiet is [Parallel] for a test that a crowd would disturb, such as one that times a process.
// It runs beside a few other quiet tests only. A test that needs the whole machine calls neither.
func Quiet(t *testing.T) {
	t.Helper()
	machine.join(t, quiet)
}

// Computing is [Parallel] for a test whose program needs a core to itself.
func Computing(t *testing.T) {
	t.Helper()
	machine.join(t, computing)
}

// Slow skips the test under -short. It is for tests that take more than about four seconds,
// and for most of those that cannot run in the crowd.
func Slow(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("too slow for -short")
	}
}

var machine = newGate(runtime.GOMAXPROCS(0))

// A gate admits the tests of one group at a time, up to the group's limit.
type gate struct {
	cores   int
	changed *sync.Cond
	group   *group // of the running tests
	running int
	starts  sync.Mutex
}

func newGate(cores int) *gate {
	return &gate{cores: cores, changed: sync.NewCond(new(sync.Mutex))}
}

func (g *gate) join(t *testing.T, kind *group) {
	t.Helper()
	t.Parallel()
	queued := time.Now()
	g.enter(kind)
	t.Cleanup(g.leave) // runs last, after the test's processes have ended

	g.starts.Lock()
	defer g.starts.Unlock()
	time.Sleep(startGap)
	t.Logf("waited %.2fs for its turn, which Go counts as the test's time", time.Since(queued).Seconds())
}

func (g *gate) enter(kind *group) {
	g.changed.L.Lock()
	defer g.changed.L.Unlock()
	for !g.hasRoomFor(kind) {
		g.changed.Wait()
	}
	g.group = kind
	g.running++
}

func (g *gate) hasRoomFor(kind *group) bool {
	return g.running == 0 || (g.group == kind && g.running < kind.perCore*g.cores)
}

func (g *gate) leave() {
	g.changed.L.Lock()
	defer g.changed.L.Unlock()
	g.running--
	g.changed.Broadcast()
}
