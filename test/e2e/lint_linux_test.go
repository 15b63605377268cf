package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"podtriage/checks/report"
	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

const lintChart = "testdata/lint/chart.yaml"

func lintRun(t *testing.T, stdin string, wantExit int, args ...string) verdict.Report {
	t.Helper()
	res := testlab.Run(t, testlab.Command{Args: append([]string{"lint", "-o", "json"}, args...), Stdin: stdin})
	res.WantExit(t, wantExit)
	return verdict.Parse(t, res.Stdout)
}

func lintFolder(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// lintProbingPods is a List of pods, spread over nodes, that each have one probe every 3 s.
func lintProbingPods(pods, nodes int, handler string) string {
	items := make([]string, pods)
	for i := range items {
		items[i] = fmt.Sprintf(`{"kind": "Pod", "metadata": {"name": "p%d", "namespace": "shop"}, "spec": {"nodeName": "n%d", "enableServiceLinks": false,
			"containers": [{"name": "c", "livenessProbe": {%s, "periodSeconds": 3}}]}}`, i, i%nodes, handler)
	}
	return `{"items": [` + strings.Join(items, ",") + `], "kind": "List"}`
}

func TestLintReadsAChartInEveryWay(t *testing.T) {
	testlab.Parallel(t)
	chart, err := os.ReadFile(lintChart)
	if err != nil {
		t.Fatal(err)
	}
	services, deployment, _ := strings.Cut(string(chart), "# Source: shop/templates/deployment.yaml")
	dir := lintFolder(t, map[string]string{
		"a/services.YML": services, "b/c/web.yaml": deployment, "values.yaml": "replicas: 3", "README.md": "{{", ".git/x.json": "{{",
	})
	link := filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(dir, link); err != nil {
		t.Fatal(err)
	}
	for name, paths := range map[string][]string{
		"a file": {lintChart}, "standard input": {"-"}, "a folder": {dir}, "a link to it": {link}, "all at once": {lintChart, dir, "-"},
	} {
		t.Run(name, func(t *testing.T) {
			windows := "\ufeff" + strings.ReplaceAll(string(chart), "\n", "\r\n")
			rep := lintRun(t, windows, 0, append(paths, "-n", "shop")...)
			rep.Want(t, "lint.service-links", "shop", report.OK)
			rep.WantFigure(t, "lint.service-links", "shop", "services", 2)
			rep.WantFigure(t, "lint.service-links", "shop", "link_variables", 16)
			rep.Want(t, "lint.collision", "REDIS_PORT", report.Warning)
			if got := rep.Want(t, "lint.exec-probes", "cluster", report.Info).Figures; got["exec_probes"] != 6 || got["execs_per_second"] != 1.8 {
				t.Errorf("got %v, want 3 replicas with a probe every 2 s and one every 10 s", got)
			}
		})
	}
}

func TestLintFindsTheProbeLoadThatStalledACluster(t *testing.T) {
	testlab.Parallel(t)
	rep := lintRun(t, lintProbingPods(490, 11, `"exec": {"command": ["true"]}`), 1, "-")
	if cluster := rep.Want(t, "lint.exec-probes", "cluster", report.Critical); int(cluster.Figures["execs_per_second"]) != 163 {
		t.Errorf("got %v", cluster.Figures)
	}
	rep.Want(t, "lint.exec-probes", "n10", report.Critical)
	rep.WantFigure(t, "lint.exec-probes", "n0", "execs_per_second", 15)
	if results := rep.All("lint.exec-probes"); len(results) != 12 || results[0].Subject != "cluster" {
		t.Errorf("want the cluster, then 11 nodes:\n%s", rep)
	}

	if twin := lintRun(t, lintProbingPods(490, 11, `"httpGet": {"port": 80}`), 0, "-"); twin.Status != report.OK {
		t.Errorf("with HTTP probes:\n%s", twin)
	}
	lintRun(t, lintProbingPods(490, 200, `"exec": {"command": ["true"]}`), 0, "-").WantNoAlarm(t)
}

func TestLintListsLinksThatEnvRecognises(t *testing.T) {
	testlab.Parallel(t)
	links := testlab.Run(t, testlab.Command{Args: []string{"lint", "--list-links", lintChart}})
	links.WantExit(t, 0)
	rep := reportOf(t, testlab.Command{Args: []string{"env", "--env-file", "-"}, Stdin: links.Stdout}, 0)
	rep.WantFigure(t, "env.service-links", "file", "link_variables", 16)
	predicted := lintRun(t, "", 0, lintChart).Get(t, "lint.service-links", "default")
	rep.WantFigure(t, "env.size-limit", "file", "used_bytes", int(predicted.Figures["used_bytes"]))
}

func TestLintWithoutServicesIsNotHealthy(t *testing.T) {
	testlab.Parallel(t)
	const pod = "{kind: Pod, metadata: {name: a}, spec: {containers: [{name: c}]}}"
	lintRun(t, pod, 1, "-", "--fail-on", "unknown").Want(t, "lint.service-links", "default", report.Unknown)
	lintRun(t, "kind: ConfigMap", 3, "-").Want(t, "lint.service-links", "input", report.Unknown)
}

func TestLintNamesWhatItCannotRead(t *testing.T) {
	testlab.Parallel(t)
	dir := lintFolder(t, map[string]string{"chart/t.yaml": "kind: Pod\n{{- if .Values.x }}\n", "table.txt": "NAME READY\napp 1/1\n"})
	for path, want := range map[string]string{
		"chart": "chart/t.yaml: near line 3: not valid YAML", "table.txt": "no Kubernetes objects", "-": "no Kubernetes objects", "missing.yaml": "cannot read missing.yaml",
	} {
		res := testlab.Run(t, testlab.Command{Args: []string{"lint", path}, Dir: dir})
		if res.WantExit(t, 2); res.Stdout != "" || !strings.Contains(res.Stderr, want) {
			t.Errorf("%s: got %+v, want %q", path, res, want)
		}
	}
}

func TestLintShowsNoSecretAndNoEscapeSequence(t *testing.T) {
	testlab.Parallel(t)
	const odd = `{"kind": "List", "items": [{"kind": "Service", "metadata": {"name": "redis", "namespace": "\u001b[2J"}, "spec": {"clusterIP": "\u001b[2J", "ports": [{"port": 1}]}},
		{"kind": "Deployment", "metadata": {"name": "s\u001b[2J\n$ rm"}, "spec": {"template": {"spec": {"nodeName": "\u001b[2J", "containers": [{
		"name": "\u001b[2J", "env": [{"name": "A", "value": "hunter2hunter2"}], "livenessProbe": {"exec": {"command": ["a\u001b[2J", "--password=hunter2hunter2"]}}}]}}}}]}`
	for _, format := range []string{"text", "json", "prometheus"} {
		res := testlab.Run(t, testlab.Command{Args: []string{"lint", "-o", format, lintChart, "-"}, Stdin: odd})
		res.WantExit(t, 0)
		for _, planted := range []string{"hunter2", "\x1b", `\u001b`, "\n$ rm"} {
			if strings.Contains(res.Stdout, planted) {
				t.Errorf("-o %s holds %q:\n%s", format, planted, res.Stdout)
			}
		}
	}
}
