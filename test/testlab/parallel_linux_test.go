package testlab

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestGateFillsUpWithOneGroupAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const cores = 2
		g := newGate(cores)
		var mu sync.Mutex
		running, most := map[*group]int{}, map[*group]int{}
		count := func(kind *group, change int) {
			mu.Lock()
			defer mu.Unlock()
			running[kind] += change
			most[kind] = max(most[kind], running[kind])
			if running[waiting] > 0 && running[quiet] > 0 {
				t.Error("a quiet test ran in the crowd")
			}
		}
		var tests sync.WaitGroup
		for i := range 100 {
			kind := []*group{waiting, quiet}[i%2]
			tests.Go(func() {
				g.enter(kind)
				defer g.leave()
				count(kind, 1)
				time.Sleep(time.Duration(1+i%7) * time.Second)
				count(kind, -1)
			})
		}
		tests.Wait()
		for _, kind := range []*group{waiting, quiet} {
			if want := kind.perCore * cores; most[kind] != want {
				t.Errorf("at most %d tests ran at once, want %d", most[kind], want)
			}
		}
	})
}
