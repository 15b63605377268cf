package probes

import (
	"context"
	"net"
	"slices"
	"testing"
	"time"

	"podtriage/probes/record"
	"podtriage/test/testlab"
)

func startRun(ctx context.Context, t *testing.T, options Options) *Collector {
	t.Helper()
	options.Staged = []string{"test"} // so that a run inside a real pod sends nothing to its cluster
	c, err := Start(ctx, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Stop() })
	return c
}

func loopbackListener(t *testing.T) string {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener.Addr().String()
}

func TestRerunReplacesARecordAndLeavesOldSnapshotsAlone(t *testing.T) {
	c := startRun(t.Context(), t, Options{Sensors: []record.Sensor{record.SensorEnv}})
	<-c.Done()
	before := c.Snapshot()
	variables := before.Env.Sources[0].Variables
	t.Setenv("ONE_MORE", "1")
	if err := c.Rerun(record.SensorEnv); err != nil {
		t.Fatal(err)
	}
	testlab.Eventually(t, "the rerun", func() bool { return c.Snapshot().Complete() })
	if got := c.Stop().Env.Sources[0].Variables; got != variables+1 {
		t.Errorf("the rerun saw %d variables, want %d", got, variables+1)
	}
	if !before.Complete() || before.Env.Sources[0].Variables != variables {
		t.Errorf("the earlier snapshot changed: %+v", before)
	}
	if c.Rerun(record.SensorEnv) == nil || c.Rerun("nothing") == nil {
		t.Error("a stopped collector, or an unknown sensor, was accepted")
	}
}

func TestACancelledRunIsIncomplete(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	c := startRun(ctx, t, Options{Sensors: []record.Sensor{record.SensorConnect}, Targets: []string{loopbackListener(t)}, Duration: time.Hour})
	cancel()
	<-c.Done()
	if last := c.Stop(); last.Complete() || last.Progress[0].State != record.Stopped {
		t.Errorf("progress is %+v", last.Progress)
	}
}

func TestTargetsCanBeAddedAndRemoved(t *testing.T) {
	first, second := loopbackListener(t), loopbackListener(t)
	c := startRun(t.Context(), t, Options{Sensors: []record.Sensor{record.SensorConnect}, Targets: []string{first, first}, Count: 3})
	<-c.Done()
	if c.AddTarget("no port") == nil || c.RemoveTarget(second) == nil {
		t.Error("a bad target was accepted")
	}
	if err := c.AddTarget(second); err != nil {
		t.Fatal(err)
	}
	if got := c.Snapshot().Request.Targets; !slices.Equal(got, []string{first, second}) {
		t.Errorf("the targets are %v", got)
	}
	if err := c.RemoveTarget(first); err != nil {
		t.Fatal(err)
	}
	testlab.Eventually(t, "the new target's sample", func() bool { return c.Snapshot().Complete() })
	if got := c.Stop().Request.Targets; !slices.Equal(got, []string{second}) {
		t.Errorf("the targets are %v", got)
	}
}
