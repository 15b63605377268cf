package cluster

import (
	"fmt"
	"strings"
	"testing"

	"podtriage/checks"
	"podtriage/checks/report"
	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

// A shortage is a pod, what its own log must show, and what one check must say of it.
type shortage struct {
	command, volume, limits string
	witness                 string
	id, subject             string
	cause                   report.Cause // none for a healthy twin
}

func TestResourcesInRealPods(t *testing.T) {
	t.Parallel()
	const inMemory, onDisk = "{medium: Memory, sizeLimit: 8Mi}", "{}"
	c := testlab.NewRestrictedCluster(t)
	image := c.ImageWith(t, "./test/testdata/hungryapp")
	for name, s := range map[string]shortage{
		"full":  {command: "hungryapp append 1024", volume: inMemory, witness: "no space left", id: "app.disk-space", subject: "/data", cause: report.CauseDiskFull},
		"roomy": {command: "hungryapp append 1", volume: inMemory, witness: "fine", id: "app.disk-space", subject: "app"},
		"forks": {command: "ulimit -u 60; exec hungryapp spawn 100", volume: onDisk, witness: "temporarily unavailable", id: "app.process-limit", subject: "app", cause: report.CauseProcessLimit},
		"few":   {command: "ulimit -u 5000; exec hungryapp spawn 3", volume: onDisk, witness: "fine", id: "app.process-limit", subject: "app"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// RLIMIT_NPROC counts all that a UID runs, so each pod has its own.
			user := fmt.Sprintf(`"runAsUser": %d, "runAsGroup": 2000`, 61000+int(name[1]))
			c.StartApps(t, testlab.App{
				Name: name, Image: image, Command: []string{"sh", "-c", s.command},
				Spec: "volumes: [{name: data, emptyDir: " + s.volume + "}]",
				Container: fmt.Sprintf(`{volumeMounts: [{name: data, mountPath: /data}], resources: {limits: {%s}}, securityContext: {%s, runAsNonRoot: true,
  allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}}`, s.limits, user),
			})
			testlab.Eventually(t, "the app to log "+s.witness, func() bool { return strings.Contains(c.Log(t, name, "app"), s.witness) })
			debug := testlab.Debug{Pod: name, Target: "app", Custom: `{"securityContext": {` + user + `}}`, Args: []string{"app", "-d", "5s", "-o", "json"}}
			got := verdict.Parse(t, c.Debug(t, debug).Stdout)
			if s.cause == "" {
				got.Want(t, s.id, s.subject, checks.OK, checks.Info)
				return
			}
			if result := got.Want(t, s.id, s.subject, checks.Critical, checks.Warning); result.Cause != s.cause {
				t.Errorf("want the cause %s: %+v", s.cause, result)
			}
		})
	}
}
