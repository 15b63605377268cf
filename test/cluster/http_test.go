//go:build linux

package cluster

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"podtriage/checks/report"
	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

const sickAppPackage = "./test/testdata/sickapp"

// httpKubeletRuns is the kubelet's own count of one container's probes with a result.
func httpKubeletRuns(metrics, namespace, container, result string) int {
	for line := range strings.Lines(metrics) {
		if strings.HasPrefix(line, fmt.Sprintf("prober_probe_total{container=%q,namespace=%q,", container, namespace)) &&
			strings.Contains(line, fmt.Sprintf("result=%q", result)) {
			runs, _ := strconv.Atoi(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]))
			return runs
		}
	}
	return 0
}

func TestHTTPVerdictsEqualTheKubelets(t *testing.T) {
	t.Parallel()
	const enoughRuns = 3
	get := func(fields string) string { return "timeoutSeconds: 5, httpGet: {port: 8080, " + fields + "}" }
	probes := map[string]string{
		"ok":         get("path: /"),
		"same-host":  get(`path: "/redirect?to=/status/204"`),
		"to-failure": get(`path: "/redirect?to=/status/503"`),
		"other-host": get(`path: "/redirect?to=http://elsewhere.example.com/"`),
		"nine-hops":  get("path: /hops/9"),
		"ten-hops":   get("path: /hops/10"),
		"failing":    get("path: /status/500"),
		"large":      get("path: /endless"),
		"broken":     get("path: /broken"),
		"headers":    get("path: /headers, httpHeaders: [{name: Host, value: shop.example.com}, {name: x-check, value: 'yes'}]"),
		"slow":       "httpGet: {port: 8081, path: /slow/1500ms}",
		"loopback":   "httpGet: {port: 8082}",
		"tcp-closed": "tcpSocket: {port: 9}",
		"grpc":       "timeoutSeconds: 5, grpc: {port: 9000, service: shop.Orders}",
		"grpc-down":  "timeoutSeconds: 5, grpc: {port: 9000, service: down}",
		"grpc-name":  "timeoutSeconds: 5, grpc: {port: 9000, service: misspelt}",
		"grpc-slow":  "grpc: {port: 9001, service: slow}",
	}
	c := testlab.NewCluster(t)
	containers := fmt.Sprintf("containers:\n- {name: app, image: %q, imagePullPolicy: Never, command: [sickapp, -serve, ':8080,:8081,127.0.0.1:8082', -grpc, ':9000,:9001']}\n",
		c.ImageWith(t, sickAppPackage))
	for name, probe := range probes {
		containers += fmt.Sprintf("- {name: %s, image: %q, imagePullPolicy: Never, command: [sleep, inf], readinessProbe: {periodSeconds: 1, %s}}\n",
			name, testlab.BusyboxImage, probe)
	}
	c.StartApps(t, testlab.App{Name: "table", Spec: containers})

	// The kubelet's verdict is the result that it counts three times. It counts no discarded run.
	kubelet := map[string]string{"broken": "discard"}
	var metrics string
	testlab.Eventually(t, "the kubelet's verdicts", func() bool {
		metrics = c.Kubectl(t, "get", "--raw", "/api/v1/nodes/"+testlab.NodeName+"/proxy/metrics/probes")
		for name := range probes {
			if httpKubeletRuns(metrics, c.Namespace, name, "successful") >= enoughRuns {
				kubelet[name] = "pass"
			} else if httpKubeletRuns(metrics, c.Namespace, name, "failed") >= 2*enoughRuns {
				kubelet[name] = "fail"
			}
		}
		return len(kubelet) == len(probes)
	})

	// The file comes as an argument, so that the test does not rest on when kubectl attaches.
	pod := c.Kubectl(t, "get", "pod", "table", "-o", "json")
	res := c.Debug(t, testlab.Debug{Pod: "table", Program: "bash", Args: []string{"-c", `podtriage http --pod-file - -o json <<<"$0"`, pod}})
	rep := verdict.Parse(t, res.Stdout)
	for name, want := range kubelet {
		if got := rep.Get(t, "http.probe", name+"/readiness"); !strings.HasPrefix(got.Summary, "The kubelet would "+want+" th") {
			t.Errorf("%s: the kubelet's verdict is %q, ours %q", name, want, got.Summary)
		}
	}
	failing := rep.Want(t, "http.probe", "failing/readiness", report.Critical)
	if !strings.Contains(strings.Join(failing.Evidence, "\n"), "the database pool is exhausted") || strings.Contains(res.Stdout, "hunter2") {
		t.Errorf("want the 500's body without its password: %q", failing.Evidence)
	}
	if down := rep.Get(t, "http.probe", "grpc-down/readiness"); !strings.Contains(down.Summary, "NOT_SERVING") {
		t.Errorf("the gRPC status is not named: %q", down.Summary)
	}
	if loopback := rep.Get(t, "http.probe", "loopback/readiness"); !strings.Contains(loopback.Summary, "loopback only") {
		t.Errorf("the loopback listener is not named: %q", loopback.Summary)
	}
}
