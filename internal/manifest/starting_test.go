package manifest

import (
	"testing"
	"time"
)

func TestGraceLeft(t *testing.T) {
	const running, startup = "state: {running: {startedAt: '2026-01-01T00:00:00Z'}}", "startupProbe: {periodSeconds: 5, failureThreshold: 60},"
	now := time.Date(2026, 1, 1, 0, 0, 10, 0, time.UTC)
	for name, c := range map[string]struct {
		probes, status string
		want           time.Duration
	}{
		"an initial delay":    {"livenessProbe: {initialDelaySeconds: 180}", "ready: true, " + running, 170 * time.Second},
		"past the delay":      {"livenessProbe: {initialDelaySeconds: 5}", running, 0},
		"a startup probe":     {startup + "livenessProbe: {}", running, 290 * time.Second},
		"one that has passed": {startup + "livenessProbe: {}", "started: true, " + running, 0},
		"not running":         {startup + "livenessProbe: {}", "state: {waiting: {}}", 0},
	} {
		pod, err := ParsePod([]byte("kind: Pod\nspec: {containers: [{name: app, " + c.probes +
			"}]}\nstatus: {containerStatuses: [{name: app, " + c.status + "}]}"))
		if err != nil {
			t.Fatal(err)
		}
		app := &pod.Spec.Containers[0]
		if got := pod.GraceLeft(app, app.LivenessProbe, now); got != c.want {
			t.Errorf("%s: %v, want %v", name, got, c.want)
		}
	}
}
