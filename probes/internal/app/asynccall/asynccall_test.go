package asynccall

import (
	"testing"
	"time"
)

func TestACallThatHangsIsNeitherAwaitedNorRepeated(t *testing.T) {
	var e Call[int]
	release := make(chan int)
	e.Start(t.Context(), func() int { return <-release })
	e.Start(t.Context(), func() int { return 2 })
	if _, came := e.Collect(time.Millisecond); came || e.Pending() == 0 {
		t.Fatal("the call has not returned, and is not pending")
	}
	release <- 1
	if answer, _ := e.Collect(time.Hour); answer != 1 || e.Pending() != 0 {
		t.Errorf("got %d, want the first call's answer", answer)
	}
}
