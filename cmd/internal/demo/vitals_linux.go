package demo

import (
	"context"
	"net"
	"os/exec"
	"time"

	"podtriage/probes/record"
)

const (
	// workerRole makes this binary play a child of the stuck app.
	workerRole = "podtriage-demo-worker"
	stuckPart  = "stuck"

	stuckBacklog = 2
	// stuckPace is the interval between two clients, and between two children. maxStuckWorkers bounds the zombies.
	stuckPace       = 400 * time.Millisecond
	maxStuckWorkers = 60
)

func vitalsFaults() []Fault {
	return []Fault{{
		Name: "app", Story: "a process that neither accepts its clients nor reaps its children",
		sensors: []record.Sensor{record.SensorApp}, stage: stageStuckApp,
	}}
}

// leaveZombies reaps its children only when the demo ends.
func leaveZombies(ctx context.Context) {
	var workers []*exec.Cmd
	everyPace(ctx, func() {
		if len(workers) == maxStuckWorkers {
			return
		}
		worker := role(workerRole)
		if err := worker.Start(); err == nil {
			workers = append(workers, worker)
		}
	})
	for _, worker := range workers {
		_ = worker.Wait()
	}
}

func everyPace(ctx context.Context, do func()) {
	do()
	for sleepWhileOpen(ctx, stuckPace) {
		do()
	}
}

func stageStuckApp(s *Stage) error {
	listener, address, err := listen(stuckBacklog)
	if err != nil {
		return err
	}
	s.addPart(stuckPart, listener)
	ctx, stop := context.WithCancel(context.Background())
	s.onClose(stop)
	go everyPace(ctx, func() {
		go func() {
			client := net.Dialer{Timeout: 2 * time.Second}
			if conn, err := client.DialContext(ctx, "tcp4", address.String()); err == nil {
				_ = conn.Close() // it keeps its place in the queue
			}
		}()
	})
	return nil
}
