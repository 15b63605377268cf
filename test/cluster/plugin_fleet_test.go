//go:build linux

package cluster

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"podtriage/checks/report"
	"podtriage/test/testlab"
)

const pluginDeployment = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 5
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      terminationGracePeriodSeconds: 1
      containers: [{name: app, image: ` + testlab.BusyboxImage + `, imagePullPolicy: Never}]
`

type pluginFleet struct {
	Complete bool
	Findings []struct {
		report.Result
		Pods        []string
		StandsApart string `json:"stands_apart"`
	}
	Pods []struct {
		Name   string
		Status report.Status
		Report *report.Report
	}
}

func TestPluginSinglesOutThePodThatLosesSYNs(t *testing.T) {
	t.Parallel()
	c := testlab.NewCluster(t)
	c.Apply(t, pluginDeployment)
	// The selector matches this pod too, but it is not the Deployment's.
	c.StartApps(t, testlab.App{Name: "stray", Labels: map[string]string{"app": "web"}})
	c.Kubectl(t, "rollout", "status", "deploy/web")
	pods := strings.Fields(c.Kubectl(t, "get", "pods", "-l", "pod-template-hash", "-o", "jsonpath={.items[*].metadata.name}"))
	const port = "8631"
	lossy, target := pods[2], testlab.OutsideIP+":"+port
	c.Outside.Accept(t, ":"+port)
	syn := " tcp dport " + port + " tcp flags == syn "
	c.Node.Filter(t, "forward", "ip saddr "+c.PodIP(t, lossy)+syn+`numgen inc mod 10 == 5 counter drop comment "dropped"`)
	saved := filepath.Join(t.TempDir(), "fleet.json")

	res := pluginRun(t, c, "deploy/web", "--all", "--verbose", "--save", saved, "--", "connect", "-c", "100", target)
	res.WantExit(t, 1)
	pluginWantText(t, res.Stdout, "CRITICAL "+lossy+" lab connect.syn-loss", "Loss only in pod "+lossy, "In 1 of 5 pods: "+lossy)
	var fleet pluginFleet
	if err := json.Unmarshal([]byte(pluginReadFile(t, saved)), &fleet); err != nil || !fleet.Complete || len(fleet.Pods) != 5 {
		t.Fatalf("%v: complete %v with %d pods", err, fleet.Complete, len(fleet.Pods))
	}
	loss := fleet.Findings[0]
	if loss.ID != "connect.syn-loss" || loss.Subject != target || !slices.Equal(loss.Pods, []string{lossy}) || loss.Figures["attempts"] != 500 {
		t.Errorf("the first finding: %+v", loss)
	}
	if got, want := fleet.Pods[0].Report.Results[0].Figures["syns_lost"], c.Node.Counter(t, "dropped"); int(got) != want {
		t.Errorf("%v SYNs lost; the firewall dropped %d", got, want)
	}
	for _, pod := range fleet.Pods {
		// 100 connects at a fifth of 50 a second.
		if elapsed := pod.Report.Measurements.ElapsedS; elapsed < 9.5 {
			t.Errorf("%s took %.1f s, so it had more than its share of the rate", pod.Name, elapsed)
		}
		if pod.Name != lossy && pod.Status.AtLeast(report.Unknown) {
			t.Errorf("%s is %s", pod.Name, pod.Status)
		}
	}

	c.Node.ClearFilters(t)
	after := filepath.Join(t.TempDir(), "after.json")
	pluginRun(t, c, "deploy/web", "--all", "--save", after, "--", "connect", target).WantExit(t, 0)
	res = testlab.Run(t, testlab.Command{Args: []string{"diff", saved, after}})
	res.WantExit(t, 0)
	pluginWantText(t, res.Stdout, "FIXED connect.syn-loss "+target)
}

func TestPluginExaminesTheNewPodRightAfterAFix(t *testing.T) {
	t.Parallel()
	c := testlab.NewCluster(t)
	c.Image(t)
	c.Apply(t, strings.Replace(pluginDeployment, "replicas: 5", "replicas: 1", 1))
	c.Kubectl(t, "rollout", "status", "deploy/web")
	old := strings.TrimSpace(c.Kubectl(t, "get", "pods", "-o", "jsonpath={.items[0].metadata.name}"))
	c.Kubectl(t, "patch", "deployment", "web", "-p", `{"spec":{"template":{"spec":{"enableServiceLinks":false}}}}`)
	res := pluginRun(t, c, "deployment/web", "--", "env")
	if res.WantExit(t, 0); strings.Contains(res.Stdout, old) {
		t.Errorf("it examined the pod from before the fix:\n%s", res.Stdout)
	}
}

func TestPluginFleetSharesTheSafetyCap(t *testing.T) {
	t.Parallel()
	c := testlab.NewRestrictedCluster(t)
	var apps []testlab.App
	for i := range 4 {
		apps = append(apps, testlab.App{Name: fmt.Sprint("web-", i), Labels: map[string]string{"app": "web"}})
	}
	c.StartApps(t, apps...)
	c.Outside.Accept(t, ":3306")
	var addresses []string
	for _, app := range apps {
		addresses = append(addresses, c.PodIP(t, app.Name))
	}
	c.Node.Filter(t, "forward", "ip saddr { "+strings.Join(addresses, ", ")+` } tcp dport 3306 tcp flags == syn counter comment "sent"`)

	res := pluginRun(t, c, "-l", "app=web", "--parallel", "2", "--", "connect", testlab.OutsideIP+":3306")
	res.WantExit(t, 0)
	if sent := c.Node.Counter(t, "sent"); sent != 20 {
		t.Errorf("the fleet sent %d SYNs to MySQL's port, whose cap is 20", sent)
	}
	pluginWantText(t, res.Stdout, "From 4 pods together, 0 of 20 connects", "too few to rule out 1%")
}
