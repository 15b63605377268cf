//go:build linux

package cluster

import (
	"encoding/base64"
	"os"
	"regexp"
	"strings"
	"testing"

	"podtriage/checks/report"
	"podtriage/test/testlab"
)

// bothWays runs a test with podtriage's image, and with none.
func bothWays(t *testing.T, test func(t *testing.T, u *installed)) {
	t.Parallel()
	inParallel(t, "no image", func(t *testing.T) { test(t, install(t, testlab.NewCluster(t))) })
	inParallel(t, "image", func(t *testing.T) {
		u := install(t, testlab.NewCluster(t))
		u.env = []string{"PODTRIAGE_IMAGE=" + u.Image(t)}
		test(t, u)
	})
}

// withBase64Decoded appends what the encoded JSON in a text says.
func withBase64Decoded(text string) string {
	for _, encoded := range regexp.MustCompile(`eyJ[\w+/=]+`).FindAllString(text, -1) {
		decoded, _ := base64.StdEncoding.DecodeString(encoded)
		text += string(decoded)
	}
	return text
}

func TestPluginPutsNoSecretIntoASpec(t *testing.T) {
	bothWays(t, func(t *testing.T, u *installed) {
		// The server answers /headers with 400 unless it gets X-Check.
		u.StartApps(t, testlab.App{
			Name: "web", Image: u.ImageWith(t, sickAppPackage), Command: []string{"sickapp", "-serve", ":8080"}, Container: `
env: [{name: X, value: planted-a}]
livenessProbe: {exec: {command: [echo, "$(X)"]}}
readinessProbe: {periodSeconds: 1, timeoutSeconds: 30, httpGet: {port: 8080, path: "/headers?x=planted-b",
  httpHeaders: [{name: Host, value: shop.example.com}, {name: X-Check, value: "yes"}, {name: X-Plain, value: planted-c}]}}`,
		})
		u.WaitReady(t, "web")
		call := []string{"web", "--", "http://me:planted-d@127.0.0.1:8080/ok?y=planted-e", "-d", "2s"}

		rep := u.report(t, call...)
		rep.Want(t, "http.probe", "app/readiness", report.OK)
		if len(rep.All("http.probe")) != 2 {
			t.Errorf("the probe and the URL were not both requested as given:\n%s", rep)
		}
		spec := u.Kubectl(t, "get", "pod", "web", "-o", "jsonpath={.spec.ephemeralContainers}")
		printed := u.run(t, append([]string{"--dry-run"}, call...)...).Stdout
		for _, text := range []string{spec, printed} {
			if text = withBase64Decoded(text); strings.Contains(text, "planted") || !strings.Contains(text, `"kind":"Pod"`) {
				t.Errorf("a secret, or no pod, in: %s", text)
			}
		}
	})
}

func TestPluginEndsTheRunInThePodWhenInterrupted(t *testing.T) {
	bothWays(t, func(t *testing.T, u *installed) {
		u.StartApps(t, testlab.App{Name: "web"})
		plugin := testlab.Start(t, u.command(u.folder+"/kubectl-podtriage", "web", "-o", "ndjson", "--", "app", "-d", "10m"))
		testlab.Eventually(t, "the run to start", func() bool {
			return strings.Contains(u.Kubectl(t, "exec", "web", "--", "ps", "-o", "comm"), "podtriage")
		})
		plugin.Signal(t, os.Interrupt)
		res := plugin.Wait(t)
		res.WantExit(t, 3)
		pluginWantText(t, res.Stderr, "has ended")
		const states = "jsonpath={.status.containerStatuses[0].restartCount} {.status.ephemeralContainerStatuses[0].state}"
		pluginWantText(t, u.Kubectl(t, "get", "pod", "web", "-o", states), `0 {"terminated"`)
	})
}

func TestNoImagePrintsCommandsThatRun(t *testing.T) {
	t.Parallel()
	u := install(t, testlab.NewCluster(t))
	u.StartApps(t, testlab.App{Name: "web"})
	debug, rest, _ := strings.Cut(u.run(t, "web", "--dry-run", "--", "env").Stdout, "\n")
	testlab.Run(t, u.command("bash", "-ec", debug)).WantExit(t, 0)
	pluginAwaitRunning(t, u.Cluster, "web")
	pluginWantText(t, testlab.Run(t, u.command("bash", "-c", rest)).Stdout, "env.service-links")
}
