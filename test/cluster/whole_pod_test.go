//go:build linux

package cluster

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"podtriage/checks/report"
	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

func pluginReport(t *testing.T, c *testlab.Cluster, args ...string) verdict.Report {
	t.Helper()
	res := pluginRun(t, c, append([]string{"-o", "json"}, args...)...)
	if res.Stdout == "" {
		t.Fatalf("no report: %s", res.Stderr)
	}
	return verdict.Parse(t, res.Stdout)
}

// diagnosisOf does not ask for the first place, which a busy test machine may take.
func diagnosisOf(t *testing.T, rep verdict.Report, cause report.Cause) report.Diagnosis {
	t.Helper()
	at := slices.IndexFunc(rep.Diagnoses, func(d report.Diagnosis) bool { return d.Cause == cause })
	if at < 0 {
		t.Fatalf("no %s in:\n%s", cause, rep)
	}
	return rep.Diagnoses[at]
}

// withSidecar gives an app a native sidecar named proxy, with a CPU limit of 50m.
func withSidecar(name, image, flag string) testlab.App {
	return testlab.App{Name: name, Spec: fmt.Sprintf(`initContainers: [{name: proxy, restartPolicy: Always, image: %q, imagePullPolicy: Never,
  command: [sickapp, %s], securityContext: {runAsUser: 7, runAsGroup: 7}, resources: {requests: {cpu: 50m}, limits: {cpu: 50m}}}]`, image, flag)}
}

func TestPluginFindsAThrottledSidecar(t *testing.T) {
	t.Parallel()
	c := testlab.NewCluster(t)
	image := c.ImageWith(t, sickAppPackage)
	c.StartApps(t, withSidecar("web", image, "-burn"), withSidecar("idle", image, "-burn=false"))

	rep := pluginReport(t, c, "web", "--", "app", "-d", "5s")
	throttled := rep.Want(t, "app.cpu-throttling", "proxy", report.Critical, report.Warning)
	if d := diagnosisOf(t, rep, report.CauseCPULimit); d.Container != "proxy" || throttled.Figures["limit_cores"] != 0.05 {
		t.Errorf("the proxy has a limit of 0.05: %+v, %v", d, throttled.Figures)
	}
	if names := pluginContainers(t, c); len(names) != 2 {
		t.Errorf("debug containers: %v, want one for each container", names)
	}
	pluginReport(t, c, "web", "-c", "app", "--", "app", "-d", "1s").Want(t, "app.containers", "proxy", report.Unknown)

	healthy := pluginReport(t, c, "idle", "--", "app", "-d", "2s")
	healthy.Want(t, "app.cpu-throttling", "proxy", report.OK)
	if unexamined := healthy.All("app.containers"); len(unexamined) > 0 {
		t.Errorf("%+v", unexamined)
	}
}

func TestPluginTellsWhatTheKubeletSaw(t *testing.T) {
	t.Parallel()
	c := testlab.NewCluster(t)
	image := c.ImageWith(t, sickAppPackage)
	const liveness = "livenessProbe: {tcpSocket: {port: 8080}, periodSeconds: 2, timeoutSeconds: 2, failureThreshold: 3}\n"
	const mount, volume = "volumeMounts: [{name: data, mountPath: /data}]\n", "volumes: [{name: data, emptyDir: {}}]"
	const complain = `for i in 1 2 3; do echo "ERROR try $i failed: password=hunter2"; done; `
	slow := []string{"sh", "-c", "sleep 12; exec sickapp -serve :8080"}
	c.StartApps(t,
		testlab.App{Name: "slow", Image: image, Command: slow, Container: liveness},
		testlab.App{Name: "patient", Image: image, Command: slow, Container: liveness + "startupProbe: {tcpSocket: {port: 8080}, periodSeconds: 2, failureThreshold: 150}"},
		testlab.App{Name: "noisy", Image: image, Command: []string{"sh", "-c", complain + "exec sickapp"}},
		testlab.App{
			Name: "killed", Image: image, Spec: volume, Container: mount + "resources: {limits: {memory: 64Mi}}",
			Command: []string{"sh", "-c", complain + "[ -e /data/once ] && exec sickapp; touch /data/once; sleep 5; exec sickapp -memory 200"},
		},
	)
	awaitRestart := func(t *testing.T, pod, state string) {
		testlab.Eventually(t, pod+" to be restarted", func() bool {
			status := c.Kubectl(t, "get", "pod", pod, "-o", "jsonpath={.status.containerStatuses[0].restartCount} {.status.containerStatuses[0].state}")
			return !strings.HasPrefix(status, "0") && strings.Contains(status, state)
		})
	}
	briefly := []string{"--", "app", "-d", "1s"}
	cases := map[string]func(*testing.T){
		"a start that its liveness probe cuts short": func(t *testing.T) {
			awaitRestart(t, "slow", "")
			d := diagnosisOf(t, pluginReport(t, c, append([]string{"slow"}, briefly...)...), report.CauseSlowStart)
			pluginWantText(t, d.Fix, "startupProbe: tcpSocket: {port: 8080}", "failureThreshold: 150")
			pluginWantText(t, strings.Join(d.Evidence, " "), "connection refused")
		},
		"and not with that startup probe": func(t *testing.T) {
			c.WaitReady(t, "patient")
			pluginReport(t, c, append([]string{"patient"}, briefly...)...).Want(t, "app.state", "app", report.OK)
		},
		"one OOM kill, with the log": func(t *testing.T) {
			awaitRestart(t, "killed", "running")
			c.WaitReady(t, "killed")
			rep := pluginReport(t, c, append([]string{"killed"}, briefly...)...)
			rep.Want(t, "app.state", "app", report.Warning)
			diagnosisOf(t, rep, report.CauseOOMKill)
			if all := fmt.Sprint(rep.Diagnoses); !strings.Contains(all, "ERROR try 3 failed") || strings.Contains(all, "hunter2") {
				t.Errorf("want the line, masked: %s", all)
			}
			if all := fmt.Sprint(pluginReport(t, c, append([]string{"killed", "--no-logs"}, briefly...)...).Diagnoses); strings.Contains(all, "ERROR try") {
				t.Errorf("--no-logs read the log: %s", all)
			}
		},
		"errors in a log are no alarm": func(t *testing.T) {
			c.WaitReady(t, "noisy")
			pluginReport(t, c, append([]string{"noisy"}, briefly...)...).WantNoAlarm(t)
		},
	}
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

func TestPluginFollowsACauseToTheNextPodWithNoImage(t *testing.T) {
	t.Parallel()
	c := testlab.NewRestrictedCluster(t)
	c.StartApps(t, testlab.App{Name: "web"}, testlab.App{
		Name: "api-0", Labels: map[string]string{"app": "api"}, Image: c.ImageWith(t, sickAppPackage),
		Command: []string{"sickapp", "-stuck", "0.0.0.0:8080", "-backlog", "1", "-dial", "127.0.0.1:8080"},
	})
	c.Apply(t, "{apiVersion: v1, kind: Service, metadata: {name: api}, spec: {selector: {app: api}, ports: [{port: 8080}]}}")
	service := c.Kubectl(t, "get", "service", "api", "-o", "jsonpath={.spec.clusterIP}") + ":8080"
	installed := t.TempDir()
	for _, program := range []string{testlab.Plugin(t), testlab.Podtriage(t)} {
		testlab.WriteProgram(t, filepath.Join(installed, filepath.Base(program)), pluginReadFile(t, program))
	}
	run := func(peer string, flags ...string) verdict.Report {
		command := c.Command(t, filepath.Join(installed, "kubectl-podtriage"), slices.Concat([]string{"web", "-o", "json"}, flags, []string{"--", "connect", "-c", "5", "--timeout", "1s", peer})...)
		command.Env = slices.DeleteFunc(command.Env, func(variable string) bool { return strings.HasPrefix(variable, "PODTRIAGE_IMAGE=") })
		res := testlab.Run(t, command)
		res.WantExit(t, 1)
		return verdict.Parse(t, res.Stdout)
	}

	named := run(c.PodIP(t, "api-0") + ":8080").Diagnoses[0]
	pluginWantText(t, strings.Join(named.Evidence, " ")+named.Fix, "pod api-0 of Service api", "pod/api-0")
	if added := c.Kubectl(t, "get", "pod", "api-0", "-o", "jsonpath={.spec.ephemeralContainers}"); added != "" {
		t.Errorf("touched another pod without --follow: %s", added)
	}

	rep := run(service, "--follow")
	if !strings.Contains(rep.Diagnoses[0].Summary, "In pod api-0: ") || len(rep.Followed) != 1 || !strings.Contains(fmt.Sprint(rep.Followed[0].Diagnoses), "app.listen-queue") {
		t.Errorf("api-0 accepts no connection: %s, after %+v", rep.Diagnoses[0].Summary, rep.Followed)
	}
}
