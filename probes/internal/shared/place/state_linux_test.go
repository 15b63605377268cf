package place

import (
	"reflect"
	"testing"
	"time"

	"podtriage/internal/manifest"
	"podtriage/probes/internal/run"
	"podtriage/probes/record"
)

func TestContainerStates(t *testing.T) {
	pod, err := manifest.ParsePod([]byte(`
kind: Pod
metadata: {name: web, namespace: shop}
spec:
  initContainers: [{name: setup}, {name: proxy, restartPolicy: Always}]
  containers: [{name: app, readinessProbe: {initialDelaySeconds: 30}, startupProbe: {failureThreshold: 6}}, {name: unreported}]
status:
  containerStatuses: [{name: app, state: {running: {startedAt: '2026-01-01T00:00:00Z'}}}]
  initContainerStatuses:
  - {name: setup, state: {terminated: {reason: Completed}}}
  - {name: proxy, restartCount: 2, state: {waiting: {reason: CrashLoopBackOff}},
     lastState: {terminated: {exitCode: 137, reason: OOMKilled, message: SECRET}}}
`))
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv(containerVariable, "proxy")
	now := time.Date(2026, 1, 1, 0, 0, 45, 0, time.UTC)
	want := []record.ContainerState{
		{Name: "app", Running: true, AgeS: 45, ReadyByS: 70, StartupS: 60},
		{Name: "proxy", App: true, Restarts: 2, Waiting: "CrashLoopBackOff", Previous: &record.ContainerExit{Code: 137, Reason: "OOMKilled"}},
	}
	if got := ContainerStates(&run.Inputs{Pod: pod, Place: record.Place{InPod: true, Pod: "web", Namespace: "shop"}},
		now); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
	for _, place := range []record.Place{{}, {InPod: true, Pod: "db", Namespace: "shop"}, {InPod: true, Pod: "web", Namespace: "staging"}} {
		if got := ContainerStates(&run.Inputs{Pod: pod, Place: place}, now); got != nil {
			t.Errorf("in %+v, another pod's status was taken: %+v", place, got)
		}
	}
}
