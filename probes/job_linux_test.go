package probes

import (
	"context"
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"podtriage/probes/internal/run"
	"podtriage/probes/internal/shared/panics"
	"podtriage/probes/record"
	"podtriage/test/testlab"
)

type measureExec = func(context.Context, *run.Run, func(*record.Exec))

// startWith puts measure in the place of the exec sensor, for which the connect sensor waits.
func startWith(t *testing.T, measure measureExec) *Collector {
	t.Helper()
	table := newTable()
	i := slices.IndexFunc(table, func(def definition) bool { return def.sensor == record.SensorExec })
	table[i].measure = into(func(s *record.Snapshot) **record.Exec { return &s.Exec }, measure)
	c, err := start(t.Context(), Options{
		Sensors: []record.Sensor{record.SensorExec, record.SensorConnect}, Targets: []string{loopbackListener(t)}, Count: 3,
		Staged: []string{"test"},
	}, table)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Stop() })
	return c
}

func TestAPanicEndsOnlyItsSensor(t *testing.T) {
	never := make(chan struct{})
	defer close(never)
	for name, test := range map[string]struct {
		bug  measureExec
		want string
	}{
		"in the sensor": {want: "index out of range", bug: func(_ context.Context, r *run.Run, _ func(*record.Exec)) {
			t.Log(r.Options.Names[0])
		}},
		"after its planned work": {want: "late", bug: func(_ context.Context, r *run.Run, _ func(*record.Exec)) {
			r.Progress(1)
			panic("late")
		}},
		"in a goroutine": {want: "lost", bug: func(ctx context.Context, _ *run.Run, publish func(*record.Exec)) {
			panics.Go(ctx, new(sync.WaitGroup), func() { panic("lost") })
			<-ctx.Done()
			publish(nil)
		}},
		"in a goroutine that the sensor waits for": {want: "stuck", bug: func(ctx context.Context, _ *run.Run, _ func(*record.Exec)) {
			panics.Go(ctx, new(sync.WaitGroup), func() { panic("stuck") })
			<-never
		}},
		"with foreign text": {want: "postgres://shop:", bug: func(context.Context, *run.Run, func(*record.Exec)) {
			panic(errors.New("\x1b[2J postgres://shop:planted@db " + strings.Repeat("x", 5000)))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			c := startWith(t, func(ctx context.Context, r *run.Run, publish func(*record.Exec)) {
				publish(&record.Exec{NoShell: true})
				test.bug(ctx, r, publish)
			})
			<-c.Done()
			last := c.Stop()
			failed := last.Progress[0]
			if failed.State != record.Stopped || last.Finished(record.SensorExec) || last.Exec == nil {
				t.Errorf("progress %+v, record %+v", failed, last.Exec)
			}
			if !strings.Contains(failed.Failure, test.want) || !strings.Contains(failed.Failure, "job_linux_test.go:") {
				t.Errorf("the failure %q lacks %q or its line", failed.Failure, test.want)
			}
			if len(failed.Failure) > 300 || strings.Contains(failed.Failure, "planted") || strings.Contains(failed.Failure, "\x1b") {
				t.Errorf("the failure is not safe to store: %q", failed.Failure)
			}
			if !last.Finished(record.SensorConnect) || last.Connect.Targets[0].Attempts != 3 {
				t.Errorf("the next sensor did not do its work: %+v", last.Progress[1])
			}
		})
	}
}

func TestARerunClearsAFailure(t *testing.T) {
	var first sync.Once
	c := startWith(t, func(context.Context, *run.Run, func(*record.Exec)) { first.Do(func() { panic("once") }) })
	<-c.Done()
	if c.Snapshot().Complete() {
		t.Fatal("a run with a failed sensor is complete")
	}
	if err := c.Rerun(record.SensorExec); err != nil {
		t.Fatal(err)
	}
	testlab.Eventually(t, "the rerun", func() bool { return c.Snapshot().Complete() })
}

func TestSensorsStartNoUnguardedGoroutine(t *testing.T) {
	// These start the guarded ones, and wait for a group.
	exempt := []string{"internal/shared/panics/panics.go", "internal/run/clock.go"}
	files := token.NewFileSet()
	err := filepath.WalkDir("internal", func(path string, _ fs.DirEntry, err error) error {
		if filepath.Base(path) == "testdata" {
			return fs.SkipDir
		}
		if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") || slices.Contains(exempt, path) {
			return err
		}
		file, err := parser.ParseFile(files, path, nil, 0)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			if startsUnguarded(node) {
				t.Errorf("%s: a panic here would end the run; use panics.Go", files.Position(node.Pos()))
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func startsUnguarded(node ast.Node) bool {
	switch node := node.(type) {
	case *ast.GoStmt:
		return true
	case *ast.SelectorExpr:
		owner, _ := node.X.(*ast.Ident)
		return node.Sel.Name == "Go" && (owner == nil || owner.Name != "panics")
	}
	return false
}
