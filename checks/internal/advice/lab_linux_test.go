//go:build lab

package advice

import (
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"podtriage/probes/record"
	"podtriage/test/testlab"
)

// labPod has a sidecar that has restarted once, and a probe that fails.
const labPod = `
volumes: [{name: once, emptyDir: {}}]
initContainers:
- name: istio-proxy
  image: lab/busybox
  imagePullPolicy: Never
  restartPolicy: Always
  ports: [{containerPort: 15006}]
  volumeMounts: [{name: once, mountPath: /once}]
  command: [sh, -c, "mkdir /once/ran || { echo health is fine; exec sleep inf; }; echo first run"]`

const labObjects = `
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 8080}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: idle}
spec:
  replicas: 0
  selector: {matchLabels: {app: idle}}
  template: {metadata: {labels: {app: idle}}, spec: {containers: [{name: app, image: lab/busybox}]}}`

// A pasted is a command, and a pattern for what it prints when it works.
type pasted struct {
	command Command
	want    string
}

func TestEveryKindOfCommandRunsInTheLab(t *testing.T) {
	c := testlab.NewCluster(t)
	c.Apply(t, labObjects)
	c.StartApps(t, testlab.App{
		Name: "web", Root: true, Labels: map[string]string{"app": "web"}, Spec: labPod,
		Command:   []string{"sh", "-c", "mkdir -p /tmp/a/b; touch /tmp/a/b/1 /tmp/a/b/2 /tmp/a/b/3; echo serving; exec sleep inf"},
		Container: `{ports: [{containerPort: 8080}], resources: {limits: {memory: 128Mi}}, readinessProbe: {tcpSocket: {port: 1}, periodSeconds: 1}}`,
	})
	field := func(object, path string) string { return c.Kubectl(t, "get", object, "-o", "jsonpath={"+path+"}") }
	testlab.Eventually(t, "the sidecar's second run", func() bool {
		return field("pod/web", ".status.initContainerStatuses[0]['restartCount','started']") == "1 true"
	})
	service := netip.MustParseAddr(field("service/web", ".spec.clusterIP"))
	_, containerID, _ := strings.Cut(field("pod/web", ".status.containerStatuses[0].containerID"), "://")
	idle := []record.ManifestWorkload{{Kind: "Deployment", Name: "idle", Namespace: c.Namespace}}

	app := &record.App{PID: 1, Container: "app"}
	named := &record.Snapshot{App: app, Place: record.Place{InPod: true, Pod: "web", Namespace: c.Namespace, Image: c.Image(t)}}
	byUID := &record.Snapshot{Place: record.Place{InPod: true, PodUID: field("pod/web", ".metadata.uid")}}
	plugin := &record.Snapshot{App: app, Place: named.Place, Plugin: &record.Plugin{Image: c.Image(t), PullPolicy: "Never"}}

	limits := Object("resources", Object("limits", String("memory", "256Mi")))
	moreMemory := Entry(Object("spec", List("containers", Entry(String("name", "app"), limits))))

	ownMetrics := `^(container_.*namespace="` + c.Namespace + `".*\n)+$`
	lookups := map[string]pasted{
		"Events":          {Events(), "Started"},
		"FailedProbes":    {FailedProbes(), "Readiness probe failed"},
		"PodSpec":         {PodSpec(), `"kind": "Pod"`},
		"ContainerPorts":  {ContainerPorts(), "app 8080\nistio-proxy 15006"},
		"Logs":            {Logs("app"), "serving"},
		"RecentLogs":      {RecentLogs(Word("app")), "serving"},
		"PreviousLogs":    {PreviousLogs("istio-proxy"), "first run"},
		"IstioProbeLogs":  {IstioProbeLogs(), "health is fine"},
		"KubeletMetrics":  {KubeletMetrics(), ownMetrics},
		"Resize":          {Resize(moreMemory), "web patched"},
		"Exec":            {Exec("env"), "HOSTNAME=web"},
		"ExecInShell":     {ExecInShell("kill -0 1 && echo alive"), "alive"},
		"PodOfContainer":  {PodOfContainer(containerID[:12]), c.Namespace + " +web"},
		"DescribeService": {DescribeService("web", c.Namespace), "app=web"},
		"LogsOf":          {LogsOf(service), "serving"},
		"ServiceAt":       {ServiceAt(service, "{.metadata.name}"), "^web$"},
		"EndpointsOf":     {EndpointsOf(service), c.PodIP(t, "web")},
		"FreeSpace":       {Exec(FreeSpace("/tmp")), "Available"},
		"SpaceByFolder":   {Exec(SpaceByFolder("/tmp")), "/tmp/a/b"},
		"FilesByFolder":   {Exec(FilesByFolder("/tmp")), "3 /tmp/a/b\n$"},
		// The lab has none of these, so kubectl can only show that it understood.
		"ContainerUsage":  {ContainerUsage(), "Metrics API not available"},
		"NetworkPolicies": {NetworkPolicies(), "No resources found|POD-SELECTOR"},
		"DNSPods":         {DNSPods(), "No resources found"},
		"DNSLogs":         {DNSLogs(), "No resources found"},
	}
	wantAllListed(t, lookups, "kubectl.go", "files.go")
	paste(t, c, named, lookups)
	paste(t, c, named, map[string]pasted{
		"Patch":          {Patch{Workloads: idle, PodSpec: []Field{LinksOff()}}, "idle patched"},
		"Lint":           {Lint{Kinds: "services,pods", Namespace: c.Namespace}, "(?i)lint|links"},
		"BusyBox ip":     {Exec("ip neigh show && echo listed"), "listed"},
		"BusyBox sysctl": {Exec("sysctl net.ipv4.ip_local_port_range"), `= \d+`},
	})
	paste(t, c, byUID, map[string]pasted{"by UID": {Exec("env"), "HOSTNAME=web"}, "node by UID": {KubeletMetrics(), ownMetrics}})
	paste(t, c, plugin, map[string]pasted{"plugin": {Here.Run("env", "-v"), "variables"}, "plugin lint": {Lint{}, "(?i)lint|links"}})

	// kubectl debug may attach too late to show the output, which the container's log has.
	for name, run := range map[string]Run{"debug": WithAppAccess.Run("env", "-v"), "debug with a pipe": Here.Run("env", "-v").WithPodSpec(3)} {
		runInShell(t, c, Text(named, run)).WantExit(t, 0)
		if log := c.AwaitExit(t, "web", c.LastDebugContainer(t, "web")).Stdout; !strings.Contains(log, "variables") {
			t.Errorf("%s: %s\n%s", name, Text(named, run), log)
		}
	}
}

func runInShell(t *testing.T, c *testlab.Cluster, line string) testlab.Result {
	t.Helper()
	folders := filepath.Dir(testlab.Podtriage(t)) + ":" + filepath.Dir(testlab.Plugin(t))
	return testlab.Run(t, c.Command(t, "bash", "-c", "PATH="+folders+":$PATH; exec 2>&1; "+line))
}

// paste tries a command again while the cluster catches up, as with events and metrics.
func paste(t *testing.T, c *testlab.Cluster, s *record.Snapshot, commands map[string]pasted) {
	for name, p := range commands {
		t.Run(name, func(t *testing.T) {
			line, shown := Text(s, p.command), ""
			defer func() { t.Logf("$ %s\n%s", line, shown) }()
			testlab.Eventually(t, p.want, func() bool {
				shown = runInShell(t, c, line).Stdout
				return regexp.MustCompile(p.want).MatchString(shown)
			})
		})
	}
}

// wantAllListed fails if the files have a command that the test does not run.
func wantAllListed(t *testing.T, commands map[string]pasted, files ...string) {
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range regexp.MustCompile(`(?m)^func ([A-Z]\w*)`).FindAllStringSubmatch(string(source), -1) {
			if _, listed := commands[match[1]]; !listed {
				t.Errorf("add %s of %s to this test", match[1], file)
			}
		}
	}
}
