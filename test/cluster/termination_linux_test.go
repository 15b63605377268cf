package cluster

import (
	"fmt"
	"strings"
	"testing"

	"podtriage/test/testlab"
)

func TestTerminationMessage(t *testing.T) {
	t.Parallel()
	c := testlab.NewCluster(t)
	const collision = `env: [{name: REDIS_SERVICE_HOST, value: 10.0.0.1}, {name: REDIS_SERVICE_PORT, value: "1"},
		{name: REDIS_PORT, value: "tcp://10.0.0.1:1"}, {name: REDIS_PORT_1_TCP, value: "tcp://10.0.0.1:1"}, {name: REDIS_PORT_1_TCP_PROTO, value: tcp},
		{name: REDIS_PORT_1_TCP_PORT, value: "1"}, {name: REDIS_PORT_1_TCP_ADDR, value: 10.0.0.1}]`
	withShell := c.ImageWith(t, "./cmd/podtriage")
	jobs := map[string]struct{ image, command, spec string }{
		"plain":  {c.Image(t), "[podtriage, env, --fail-on, warning]", ""},
		"script": {withShell, "[sh, -c, 'podtriage env --fail-on warning; exit $?']", "shareProcessNamespace: true"},
	}
	for name, job := range jobs {
		c.Apply(t, fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {name: %s}, spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never,
			containers: [{name: app, image: %q, imagePullPolicy: Never, command: %s, securityContext: {readOnlyRootFilesystem: true}, %s}], %s}}}}`,
			name, job.image, job.command, collision, job.spec))
	}
	apps := []testlab.App{{Name: "app", Image: withShell}, {Name: "shared", Image: withShell, Spec: "shareProcessNamespace: true"}}
	c.StartApps(t, apps...)

	for name := range jobs {
		var pod string
		testlab.Eventually(t, "the Job's pod", func() bool {
			pod = c.Kubectl(t, "get", "pods", "-l", "job-name="+name, "-o", "jsonpath={.items[*].metadata.name}")
			return pod != ""
		})
		res := c.AwaitExit(t, pod, "app")
		if res.WantExit(t, 1); !strings.Contains(res.Stderr, "podtriage: warning; ") || !strings.Contains(res.Stderr, "\nWARNING env.collision REDIS_PORT: ") {
			t.Errorf("the status of the Job %s says %q", name, res.Stderr)
		}
	}
	for _, app := range apps {
		const script = "echo the app wrote this >/dev/termination-log; podtriage env; exit $?"
		c.Kubectl(t, "exec", app.Name, "--", "sh", "-c", script)
		c.Kubectl(t, "exec", app.Name, "--", "podtriage", "env")
		if got := c.Kubectl(t, "exec", app.Name, "--", "cat", "/dev/termination-log"); got != "the app wrote this\n" {
			t.Errorf("after kubectl exec into %s, its message is %q", app.Name, got)
		}
	}
	debug := c.Debug(t, testlab.Debug{Pod: "app", Target: "app", Custom: testlab.SameUserAsApp, Args: []string{"env"}})
	if !strings.Contains(debug.Stderr, "podtriage: ok; ") {
		t.Errorf("the status of the debug container says %q", debug.Stderr)
	}
}
