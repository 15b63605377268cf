package threads

import (
	"os"
	"runtime"
	"testing"
	"time"
)

// The busy threads are in the middle of the crowd, and have used no CPU before the watch that would give them away.
func TestBusyThreadsAmongThousandsCountInFull(t *testing.T) {
	const parked = 2500
	// With fewer, Go would make the spinner take turns with the test.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	c := newCast(t)
	begin, began := make(chan struct{}), make(chan time.Duration)
	asked, used := make(chan struct{}), make(chan time.Duration)
	c.park("pool-%d", parked/2)
	c.start("spin", func() {
		<-begin
		began <- threadCPU()
		for !c.ended() {
			select {
			case <-asked:
				used <- threadCPU()
			default:
			}
		}
	})
	stuck := c.stuckPipeWrite()
	c.start("stuck", stuck)
	c.park("pool-%d", parked/2)

	s := follow(t, os.Getpid())
	s.Sample(false)
	close(begin)
	before := <-began
	early := watch(s, 2, false)
	wantNear(t, "idle threads, before most were read", early.Mean.InFutex, parked, parked/50)

	r := watch(s, 60, false)
	asked <- struct{}{}
	ran := (<-used - before).Seconds()
	spinner := groupNamed(t, r, "spin")
	wantNear(t, "the spinner's CPU", spinner.Busiest.Running, ran/s.now.at.Seconds(), 0.1)
	wantNear(t, "spinners", float64(spinner.Threads), 1, 0)
	wantNear(t, "stuck in a write", groupNamed(t, r, "stuck").Mean.InPipeWrite, 1, 0.05)
	wantNear(t, "idle threads", groupNamed(t, r, "pool-#").Mean.InFutex, parked, parked/100)
	if r.Followed != r.Count {
		t.Errorf("read %d of %d", r.Followed, r.Count)
	}

	s.advance(false)
	due := map[string]int{}
	for _, thread := range s.pollQueue.takeDue(s.now.at, false) {
		due[thread.group.name]++
	}
	if due["spin"] != 1 || due["pool-#"] > searchReads+activeReads {
		t.Errorf("the next sample would read %v", due)
	}
}
