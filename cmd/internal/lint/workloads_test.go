package lint

import (
	"fmt"
	"strings"
	"testing"
)

func TestPodsAreCountedOnce(t *testing.T) {
	var (
		deployment = probingWorkload("Deployment", "name: web", "replicas: 2")
		replicaSet = probingWorkload("ReplicaSet", "name: web-5d8f, "+ownedBy("Deployment", "web"), "replicas: 2")
		oldSet     = probingWorkload("ReplicaSet", "name: web-1b, "+ownedBy("Deployment", "web"), "replicas: 0")
		pod        = func(name string) string {
			return probingPod("name: " + name + ", labels: {pod-template-hash: 5d8f}, " + ownedBy("ReplicaSet", "web-5d8f"))
		}
		cronJob = object("CronJob", "name: tidy", "spec: {jobTemplate: {spec: {template: {"+podSpec("", every2s)+"}}}}")
		job     = func(status string) string {
			return object("Job", "name: tidy-1, "+ownedBy("CronJob", "tidy"), "spec: {template: {"+podSpec("", every2s)+"}}, status: {"+status+"}")
		}
		nodes = object("Node", "name: a", "") + object("Node", "name: b", "") + object("Node", "name: c", "")
	)
	for name, c := range map[string]struct{ input, want string }{
		"replicas":               {deployment, "Deployment/web:2"},
		"no replicas field":      {probingWorkload("StatefulSet", "name: db", ""), "StatefulSet/db:1"},
		"scaled to zero":         {probingWorkload("Deployment", "name: web", "replicas: 0"), ""},
		"kubectl get all":        {pod("p") + pod("q") + deployment + replicaSet + oldSet, "Deployment/web:2"},
		"without the ReplicaSet": {deployment + pod("p") + pod("q"), "Deployment/web:2"},
		"without the Deployment": {oldSet + replicaSet + pod("p"), "Deployment/web:2"},
		"without the pods":       {deployment + replicaSet + oldSet, "Deployment/web:2"},
		"pods alone":             {pod("p") + pod("q"), "Deployment/web:2"},
		"some of the pods":       {deployment + pod("p"), "Deployment/web:2"},
		"a rollout's surge":      {deployment + pod("p") + pod("q") + pod("r"), "Deployment/web:3"},
		"the same file twice":    {deployment + pod("p") + deployment + pod("p"), "Deployment/web:2"},
		"a Kustomize patch": {deployment +
			object("Deployment", "name: web", "spec: {template: {spec: {containers: [{name: main}]}}}"), "Deployment/web:2"},
		"two namespaces": {deployment + probingWorkload("Deployment", "name: web, namespace: b", ""),
			"Deployment/web:2 Deployment/web:1"},
		"a StatefulSet and its pod": {probingWorkload("StatefulSet", "name: db", "") +
			probingPod("name: db-0, "+ownedBy("StatefulSet", "db")), "StatefulSet/db:1"},
		"a DaemonSet and the nodes": {probingWorkload("DaemonSet", "name: log", "") + nodes, "DaemonSet/log:3"},
		"a live DaemonSet": {object("DaemonSet", "name: log",
			"spec: {template: {"+podSpec("", every2s)+"}}, status: {desiredNumberScheduled: 2}") + nodes, "DaemonSet/log:2"},
		"a CronJob between runs": {cronJob + job("startTime: then"), ""},
		"a CronJob's running Job": {cronJob + job("startTime: then, active: 1") +
			probingPod("name: p, "+ownedBy("Job", "tidy-1")), "CronJob/tidy:1"},
		"a finished pod": {object("Pod", "name: p", podSpec("", every2s)+", status: {phase: Succeeded}"), ""},
		"static pods": {probingPod("name: p, "+ownedBy("Node", "a")) + probingPod("name: q, "+ownedBy("Node", "a")),
			"Pod/p:1 Pod/q:1"},
		"pods of an operator's kind": {probingPod("name: p, "+ownedBy("Cluster", "pg")) +
			probingPod("name: q, "+ownedBy("Cluster", "pg")), "Cluster/pg:2"},
		"a ReplicaSet that is by itself": {probingWorkload("ReplicaSet", "name: web-1", "") +
			probingPod("name: p, "+ownedBy("ReplicaSet", "web-1")), "ReplicaSet/web-1:1"},
	} {
		load := recordOf(t, c.input).ExecProbes
		var got []string
		pods := 0
		for _, w := range load.Worst {
			got, pods = append(got, fmt.Sprintf("%s/%s:%d", w.Kind, w.Name, w.Pods)), pods+w.Pods
		}
		if strings.Join(got, " ") != c.want || load.Probes != pods || load.ExecsPerSecond != float64(pods)/2 {
			t.Errorf("%s: got %v with %d probes at %v a second, want %s", name, got, load.Probes, load.ExecsPerSecond, c.want)
		}
	}
}

func TestOnlySteadyExecProbesAreLoad(t *testing.T) {
	load := recordOf(t, object("Pod", "name: p", `spec: {nodeName: a,
		initContainers: [{name: once, `+every2s+`}, {name: sidecar, restartPolicy: Always, readinessProbe: {exec: {command: [a]}}}],
		containers: [{name: main, `+every2s+`, readinessProbe: {httpGet: {port: 80}, periodSeconds: 1},
		startupProbe: {exec: {command: [a]}, periodSeconds: 1}}]}`),
		probingWorkload("Deployment", "name: web", "replicas: 4"),
	).ExecProbes
	if load.Probes != 6 || load.StartupProbes != 1 || load.ExecsPerSecond != 2.6 || load.UnplacedPerSecond != 2 {
		t.Errorf("got %+v", load)
	}
	if len(load.Nodes) != 1 || load.Nodes[0].Probes != 2 || load.Nodes[0].ExecsPerSecond != 0.6 {
		t.Errorf("nodes: %+v", load.Nodes)
	}
}
