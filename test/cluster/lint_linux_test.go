package cluster

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"podtriage/checks/report"
	"podtriage/internal/servicelinks"
	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

func lintService(name, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {%s}}\n", name, spec)
}

func lintObjects(t *testing.T, objects string, args ...string) string {
	t.Helper()
	res := testlab.Run(t, testlab.Command{Args: append([]string{"lint", "-"}, args...), Stdin: objects})
	res.WantExit(t, 0)
	return res.Stdout
}

func TestLintPredictsWhatTheKubeletInjects(t *testing.T) {
	c := testlab.NewCluster(t)
	c.Apply(t, lintService("redis", "ports: [{name: client, port: 6379}, {name: bus-udp, port: 16379, protocol: UDP}]")+
		lintService("my-api-2", "ports: [{port: 80}]")+
		lintService("dns", "type: NodePort, ports: [{name: a, port: 53, protocol: UDP}, {name: b, port: 53}, {name: c, port: 9, protocol: SCTP}]")+
		lintService("headless", "clusterIP: None, ports: [{port: 80}]")+
		lintService("alias", "type: ExternalName, externalName: example.com, ports: [{port: 80}]"))
	c.CreateServices(t, 20)
	c.CreateApps(t, testlab.App{Name: "env", Command: []string{"env"}, Spec: "restartPolicy: Never"})
	injected := slices.DeleteFunc(strings.Fields(c.AwaitExit(t, "env", "app").Stdout), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return name == "PATH" || name == "HOME" || name == "HOSTNAME" // from the image and the runtime
	})
	slices.Sort(injected)

	for _, format := range []string{"json", "yaml"} {
		// The API Service is in another namespace, and lint has to do without it.
		objects := c.Kubectl(t, "get", "services,pods", "-o", format)
		if diff := cmp.Diff(injected, strings.Fields(lintObjects(t, objects, "--list-links"))); diff != "" {
			t.Errorf("from %s (-kubelet +lint):\n%s", format, diff)
		}
		rep := verdict.Parse(t, lintObjects(t, objects, "-o", "json"))
		rep.WantFigure(t, "lint.service-links", c.Namespace, "services", 24)
		rep.WantFigure(t, "lint.service-links", c.Namespace, "link_variables", len(injected))
		rep.WantFigure(t, "lint.service-links", c.Namespace, "bytes", servicelinks.Bytes(injected))
	}
}

// lintWorkloads run no pod, as the lab has no node for them.
const lintWorkloads = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      nodeSelector: {none: such}
      initContainers:
      - {name: proxy, image: a, restartPolicy: Always, ports: [{containerPort: 9000}], readinessProbe: {exec: {command: [grpc_health_probe, "-addr=:9000"]}}}
      containers:
      - name: web
        image: a
        livenessProbe: {exec: {command: [curl, -fk, "https://localhost:8443/it-s?a=b&c"]}, periodSeconds: 3}
        readinessProbe: {exec: {command: [check]}, periodSeconds: 3}
        ports: [{containerPort: 8443}]
      - {name: cache, image: a, livenessProbe: {exec: {command: [redis-cli, ping]}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      nodeSelector: {none: such}
      containers:
      - {name: db, image: a, livenessProbe: {exec: {command: [cat, /ok]}, periodSeconds: 1}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: tidy}
spec:
  schedule: "0 0 1 1 *"
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}
`

func TestLintPatchesApply(t *testing.T) {
	c := testlab.NewCluster(t)
	c.Apply(t, lintWorkloads+lintService("redis", "ports: [{port: 6379}]"))
	lintLive := func(kinds string) verdict.Report {
		return verdict.Parse(t, lintObjects(t, c.Kubectl(t, "get", kinds, "-o", "yaml"), "-o", "json"))
	}
	before := lintLive("services,deployments,statefulsets,cronjobs,replicasets,pods")
	before.WantFigure(t, "lint.exec-probes", "cluster", "exec_probes", 9)
	before.WantFigure(t, "lint.service-links", c.Namespace, "workloads_with_links", 3)
	before.Want(t, "lint.collision", "REDIS_PORT", report.Warning)
	for _, result := range before.Results {
		for _, command := range verdict.Commands(result) {
			testlab.Run(t, c.Command(t, "bash", "-c", command)).WantExit(t, 0)
		}
	}

	after := lintLive("services,deployments,statefulsets,cronjobs")
	after.WantNoAlarm(t)
	after.WantFigure(t, "lint.service-links", c.Namespace, "workloads_with_links", 0)
	if got := after.Get(t, "lint.exec-probes", "cluster").Figures; got["exec_probes"] != 5 || got["execs_per_second"] > 5.01/30 {
		t.Errorf("want only the five probes with no equal handler left, every 30 s: %v", got)
	}
	const probe = "jsonpath={.spec.template.spec.containers[0].livenessProbe['httpGet', 'periodSeconds']}"
	if got := c.Kubectl(t, "get", "deployment/web", "-o", probe); !strings.Contains(got, `"port":8443,"scheme":"HTTPS"} 3`) {
		t.Errorf("the patched probe is %s", got)
	}
}

// lintOfKind is a workload of any kind, with an exec probe and links on, that runs no pod.
func lintOfKind(kind string) string {
	const spec = `{nodeSelector: {none: such}, restartPolicy: %s, containers: [{name: redis, image: a, ports: [{containerPort: 9121}], livenessProbe: {exec: {command: [curl, -f, "localhost:9121"]}}}]}`
	const head = "---\n{apiVersion: %s, kind: %s, metadata: {name: a}, spec: "
	switch kind {
	case "Pod":
		return fmt.Sprintf(head+spec+"}\n", "v1", kind, "Always")
	case "Job":
		return fmt.Sprintf(head+"{template: {spec: "+spec+"}}}\n", "batch/v1", kind, "Never")
	}
	return fmt.Sprintf(head+"{selector: {matchLabels: {a: %[2]s}}, template: {metadata: {labels: {a: %[2]s}}, spec: ", "apps/v1", kind) + fmt.Sprintf(spec, "Always") + "}}}\n"
}

func TestLintPatchesApplyToDaemonSetsAndReplicaSets(t *testing.T) {
	c := testlab.NewCluster(t)
	objects := lintOfKind("DaemonSet") + lintOfKind("ReplicaSet") + lintService("redis", "ports: [{port: 6379}]")
	c.Apply(t, objects)
	before := verdict.Parse(t, lintObjects(t, objects, "-o", "json", "--nodes", "1", "-n", c.Namespace))
	for _, result := range before.Results {
		for _, command := range verdict.Commands(result) {
			testlab.Run(t, c.Command(t, "bash", "-c", command)).WantExit(t, 0)
		}
	}
	const changed = "jsonpath={range .items[*].spec.template.spec}{.enableServiceLinks} {.containers[0].livenessProbe.httpGet.port}{.containers[0].livenessProbe.exec};{end}"
	if got := strings.TrimSpace(c.Kubectl(t, "get", "daemonsets,replicasets", "-o", changed)); got != "false 9121;false 9121;" {
		t.Errorf("after the patches: %s", got)
	}
}

func TestLintFragmentsApply(t *testing.T) {
	c := testlab.NewCluster(t)
	for _, kind := range []string{"Pod", "Job"} {
		var fragment string
		for line := range strings.Lines(verdict.Parse(t, lintObjects(t, lintOfKind(kind), "-o", "json")).Get(t, "lint.exec-probes", "cluster").Fix) {
			if strings.HasPrefix(line, "  ") {
				fragment += line
			}
		}
		patch := c.Command(t, "kubectl", "patch", "--local", "-f", "-", "-o", "yaml", "-p", fragment)
		patch.Stdin = lintOfKind(kind)
		patched := testlab.Run(t, patch)
		patched.WantExit(t, 0)
		c.Apply(t, patched.Stdout) // the API server refuses a probe with two handlers
		verdict.Parse(t, lintObjects(t, patched.Stdout, "-o", "json")).WantFigure(t, "lint.exec-probes", "cluster", "exec_probes", 0)
	}
}

func TestLintNextStepsRun(t *testing.T) {
	c := testlab.NewCluster(t)
	c.Apply(t, lintWorkloads+lintService("db", "ports: [{port: 1}]"))
	manifests := strings.Replace(lintWorkloads, "replicas: 2", "replicas: 20", 1) // with no Services and no nodes
	partial := verdict.Parse(t, lintObjects(t, manifests, "-o", "json", "-n", c.Namespace))
	nothing := verdict.Parse(t, testlab.Run(t, testlab.Command{Args: []string{"lint", "-o", "json", "-"}, Stdin: "kind: Secret"}).Stdout)
	for _, result := range []report.Result{
		partial.Want(t, "lint.service-links", c.Namespace, report.Unknown),
		partial.Want(t, "lint.exec-probes", "cluster", report.Unknown),
		nothing.Want(t, "lint.service-links", "input", report.Unknown),
	} {
		script := fmt.Sprintf("PATH=%s:$PATH; %s -o json", filepath.Dir(testlab.Podtriage(t)), verdict.Commands(result)[0])
		rep := verdict.Parse(t, testlab.Run(t, c.Command(t, "bash", "-c", script)).Stdout)
		rep.WantFigure(t, "lint.service-links", c.Namespace, "services", 2)
	}
}
