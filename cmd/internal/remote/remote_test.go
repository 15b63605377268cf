package remote

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"podtriage/internal/manifest"
	"podtriage/probes/record"
)

func podOf(t *testing.T, yaml string) *manifest.Pod {
	t.Helper()
	pod, err := manifest.ParsePod([]byte("{kind: Pod, " + yaml + "}"))
	if err != nil {
		t.Fatal(err)
	}
	return pod
}

func TestTheAppContainerIsPicked(t *testing.T) {
	const spec = "spec: {containers: [{name: istio-proxy}, {name: web}, {name: cache}], initContainers: [{name: logs, restartPolicy: Always}]}"
	for _, test := range []struct{ annotation, named, want string }{
		{"", "", "web"}, {"cache", "", "cache"}, {"gone", "", "web"}, {"cache", "logs", "logs"}, {"", "typo", ""},
	} {
		pod := podOf(t, fmt.Sprintf("metadata: {annotations: {%s: %q}}, %s", defaultContainerAnnotation, test.annotation, spec))
		if got, err := appContainer(pod, test.named); got.Name != test.want || (err != nil) != (test.want == "") {
			t.Errorf("%+v: got %q, %v", test, got.Name, err)
		}
	}
}

func TestTheNewestPodWhoseAppRunsIsPicked(t *testing.T) {
	var targets []Target
	for i, state := range []string{"running", "running", "waiting"} {
		targets = append(targets, PodTarget(podOf(t, fmt.Sprintf("metadata: {name: p%d, creationTimestamp: 2026-01-02T03:04:0%[1]dZ}, spec: {containers: [{name: a}]}, "+
			"status: {phase: Running, containerStatuses: [{name: a, state: {%s: {reason: r}}}]}", i, state))))
	}
	if got := PickOne(targets, "").Name(); got != "p1" {
		t.Errorf("picked %s", got)
	}
}

func TestDeclaredIdentity(t *testing.T) {
	for yaml, want := range map[string]string{
		"spec: {securityContext: {runAsUser: 1, runAsGroup: 2}, containers: [{name: a, securityContext: {runAsUser: 3}}]}": "as UID 3 and GID 2",
		"spec: {containers: [{name: a}]}, status: {containerStatuses: [{name: a, user: {linux: {uid: 7, gid: 0}}}]}":       "as UID 7 and GID 0",
		"spec: {containers: [{name: a, securityContext: {runAsUser: 3}}]}":                                                 "",
		"spec: {containers: [{name: a, securityContext: {runAsUser: 0, runAsGroup: 0}}]}":                                  "",
	} {
		pod, got := podOf(t, yaml), ""
		if id, known := declaredIdentity(pod, pod.Spec.Containers[0]); known {
			got = id.access().String()
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", yaml, got, want)
		}
	}
}

func TestAccessAgainstPodSecurityLevels(t *testing.T) {
	for needs, want := range map[record.Access]string{
		record.AccessSameIDs: "restricted baseline privileged ", record.AccessRoot: "baseline privileged ", record.AccessPtrace: "privileged ",
	} {
		var got string
		for _, level := range []string{"restricted", "baseline", "privileged"} {
			if (identity{uid: 5, gid: 5, needs: needs}).access().Name.AllowedAt(level) {
				got += level + " "
			}
		}
		if got != want {
			t.Errorf("%s is allowed at %q, want %q", needs, got, want)
		}
	}
	if got := leastAccess(podOf(t, "spec: {securityContext: {runAsUser: 0}, containers: [{name: a}]}")).String(); got != "as UID 65532 and GID 65532" {
		t.Errorf("in a root pod: %s", got)
	}
}

func TestOnlyWhatTheProbesNeedIsHandedIn(t *testing.T) {
	pod := podOf(t, `metadata: {name: web, annotations: {a: SECRET}}, spec: {
		initContainers: [{name: setup}, {name: proxy, restartPolicy: Always}],
		containers: [{name: app, args: [SECRET], env: [{name: KEY, value: SECRET}, {name: PORT, value: "80"}], resources: {limits: {memory: 1Gi}},
			livenessProbe: {exec: {command: [check, "$(PORT)"]}}}],
		ephemeralContainers: [{name: old, env: [{name: PODTRIAGE_POD, value: SECRET}]}]},
		status: {podIP: 10.0.0.1, containerStatuses: [{name: app, lastState: {terminated: {reason: OOMKilled, message: SECRET}}}]}`)
	data, _ := base64.StdEncoding.DecodeString(encodePod(pod))
	if _, err := manifest.ParsePod(data); err != nil || strings.Contains(string(data), "SECRET") || strings.Contains(string(data), "setup") {
		t.Errorf("%v in %s", err, data)
	}
	for _, want := range []string{`{"name":"KEY"}`, `"value":"80"`, "1Gi", "check", "10.0.0.1", "OOMKilled", `"initContainers":[{"name":"proxy"`} {
		if !strings.Contains(string(data), want) {
			t.Errorf("no %s in %s", want, data)
		}
	}
	if pod.Status.ContainerStatuses[0].LastState.Terminated.Message != "SECRET" {
		t.Error("the live pod was changed")
	}

	app := &pod.Spec.Containers[0]
	for i := range 10_000 {
		app.Env = append(app.Env, manifest.EnvVar{Name: fmt.Sprint("V", i)})
	}
	if size := len(encodePod(pod)); size == 0 || size > 4096 {
		t.Errorf("with 10,000 variables: %d bytes", size)
	}
	app.LivenessProbe.Exec.Command = []string{strings.Repeat("x", maxHandIn)}
	if encodePod(pod) != "" {
		t.Error("an oversized probe was handed in")
	}
}

func TestTheWatchCoversTwoPeriods(t *testing.T) {
	watch := Watch{Usual: 10 * time.Second, Longest: 65 * time.Second}
	for probes, want := range map[string]string{
		"livenessProbe: {exec: {command: [a]}, periodSeconds: 3}":                                          "0s 0s",
		"livenessProbe: {exec: {command: [a]}}":                                                            "23s 0s",
		"livenessProbe: {exec: {command: [a]}, periodSeconds: 60}, readinessProbe: {exec: {command: [a]}}": "23s 1m0s",
		"startupProbe: {exec: {command: [a]}}, livenessProbe: {httpGet: {port: 80}}":                       "0s 0s",
	} {
		if got := fmt.Sprint(watch.cover(podOf(t, "spec: {containers: [{name: a, "+probes+"}]}").Spec.Containers[0])); got != want {
			t.Errorf("%s: got %s, want %s", probes, got, want)
		}
	}
}

func TestTheWatchCoversEachContainerInSight(t *testing.T) {
	const containers = "containers: [{name: a}], initContainers: [{name: b, restartPolicy: Always, readinessProbe: {exec: {command: [a]}}}]"
	for spec, want := range map[string]time.Duration{"": 0, "shareProcessNamespace: true, ": 23 * time.Second, "hostPID: true, ": 0} {
		pod := podOf(t, "spec: {"+spec+containers+"}")
		if got, _ := (Watch{Usual: 10 * time.Second, Longest: time.Minute}).cover(inSight(pod, pod.Spec.Containers[0])...); got != want {
			t.Errorf("%s: got %v, want %v", spec, got, want)
		}
	}
}

var selectors = map[string]string{
	`{"b": "2", "a": "1"}`: "a=1,b=2",
	`{"matchLabels": {"a": "1"}, "matchExpressions": [{"key": "b", "operator": "NotIn", "values": ["x", "y"]},
		{"key": "c", "operator": "Exists"}, {"key": "d", "operator": "DoesNotExist"}]}`: "a=1,b notin (x,y),c,!d",
	`{"matchLabels": {"a": "1"}, "matchExpressions": [{"key": "b", "operator": "Gt"}]}`: "",
	`{}`: "", `null`: "", `"a"`: "", ``: "",
}

func TestSelectorText(t *testing.T) {
	for raw, want := range selectors {
		if got := selectorText([]byte(raw)); got != want {
			t.Errorf("%s: got %q, want %q", raw, got, want)
		}
	}
}

func FuzzSelectorText(f *testing.F) {
	for raw := range selectors {
		f.Add(raw)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		if got := selectorText([]byte(raw)); got != "" && !strings.Contains(raw, "{") {
			t.Errorf("%q selects %q", raw, got)
		}
	})
}

func TestACanarysPodsAreNotTheDeployments(t *testing.T) {
	web := owner{Kind: "Deployment", Metadata: ownerName{Name: "web"}}
	for replicaSet, want := range map[string]bool{"web-5d8f": true, "web-canary-5d8f": false} {
		pod := podOf(t, "metadata: {labels: {pod-template-hash: 5d8f}, ownerReferences: [{kind: ReplicaSet, controller: true, name: "+replicaSet+"}]}, spec: {containers: [{name: a}]}")
		if web.has(pod) != want {
			t.Errorf("%s: want %v", replicaSet, want)
		}
	}
}
