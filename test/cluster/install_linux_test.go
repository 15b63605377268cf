package cluster

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"podtriage/checks/report"
	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

func TestImageRunsAsANonRootUserAndGroup(t *testing.T) {
	t.Parallel()
	c := testlab.NewRestrictedCluster(t)
	c.StartApps(t, testlab.App{Name: "web"})
	res := c.Debug(t, testlab.Debug{Pod: "web", Program: "sh", Args: []string{"-c", `echo $UID ${GROUPS[0]}`}})
	if res.Stdout != "65532 65532\n" {
		t.Errorf("the image runs as %q", res.Stdout)
	}
}

// The copy is made by the very command in docs/install.md.
func TestBareBinaryInTheAppsContainer(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile(filepath.Join(testlab.Root(t), "docs", "install.md"))
	if err != nil {
		t.Fatal(err)
	}
	documented := regexp.MustCompile(`(?m)^kubectl exec -i POD .*$`).FindString(string(manual))
	c := testlab.NewRestrictedCluster(t)
	c.StartApps(t, testlab.App{Name: "plain"}, testlab.App{
		Name: "read-only",
		Spec: "volumes: [{name: scratch, emptyDir: {}}]",
		Container: `volumeMounts: [{name: scratch, mountPath: /scratch}]
securityContext: {readOnlyRootFilesystem: true, runAsUser: 1000, runAsNonRoot: true, allowPrivilegeEscalation: false,
  capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}`,
	})

	for pod, dir := range map[string]string{"plain": "/tmp", "read-only": "/scratch"} {
		t.Run(pod, func(t *testing.T) {
			upload := c.Command(t, "bash", "-c", strings.NewReplacer("POD", pod, "/tmp", dir).Replace(documented))
			upload.Dir = filepath.Dir(testlab.Podtriage(t))
			testlab.Run(t, upload).WantExit(t, 0)

			rep := verdict.Parse(t, c.Kubectl(t, "exec", pod, "-c", "app", "--", dir+"/podtriage", "-o", "json"))
			rep.WantNoAlarm(t)
			rep.Want(t, "exec.shell", "sh", report.OK)
			rep.WantFigure(t, "env.service-links", "app", "variables", len(kubeletVariables(t, c, pod)))
		})
	}
}
