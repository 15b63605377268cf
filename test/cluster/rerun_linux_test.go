package cluster

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"podtriage/test/testlab"
)

// rerunAppEnv makes the app's number of variables differ from a debug container's.
const rerunAppEnv = "env: [{name: A, value: a}, {name: B, value: b}, {name: C, value: c}]"

var rerunCommandLines = regexp.MustCompile(`(?m)^ *kubectl debug (.*\\\n)*.*$`)

// rerunAsPrinted pastes the text report's first kubectl debug command into bash,
// and returns the new container's log.
func rerunAsPrinted(t *testing.T, c *testlab.Cluster, report string) string {
	t.Helper()
	command := rerunCommandLines.FindString(report)
	if command == "" {
		t.Fatalf("no command to run in:\n%s", report)
	}
	t.Log(command)
	testlab.Run(t, c.Command(t, "bash", "-c", command)).WantExit(t, 0)
	return c.AwaitExit(t, "web", c.LastDebugContainer(t, "web")).Stdout
}

func TestPrintedCommandReadsTheAppsEnvironment(t *testing.T) {
	t.Parallel()
	const withNetAdmin = "\nsecurityContext: {capabilities: {add: [NET_ADMIN]}}"
	for _, tc := range []struct {
		name    string
		cluster func(testing.TB) *testlab.Cluster
		app     testlab.App
		target  string
		reruns  int
	}{
		{"non-root app", testlab.NewRestrictedCluster, testlab.App{Container: rerunAppEnv}, "app", 1},
		{"root app", testlab.NewCluster, testlab.App{Root: true, Container: rerunAppEnv}, "app", 1},
		{"app with an added capability", testlab.NewCluster, testlab.App{Root: true, Container: rerunAppEnv + withNetAdmin}, "app", 1},
		// The first rerun adds --target, and only then can the app's user be seen.
		{"without --target", testlab.NewRestrictedCluster, testlab.App{Container: rerunAppEnv}, "", 2},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			c := tc.cluster(t)
			tc.app.Name = "web"
			c.StartApps(t, tc.app)
			proof := fmt.Sprintf("The app's environment has %d variables", len(kubeletVariables(t, c, "web")))
			report := c.Debug(t, testlab.Debug{Pod: "web", Target: tc.target, Args: []string{"env"}}).Stdout
			for range tc.reruns {
				if !strings.Contains(report, "UNKNOWN") || strings.Contains(report, proof) {
					t.Fatalf("the app should still be closed to this run:\n%s", report)
				}
				report = rerunAsPrinted(t, c, report)
			}
			if strings.Contains(report, "UNKNOWN") || !strings.Contains(report, proof) {
				t.Errorf("the printed command did not read the app's environment:\n%s", report)
			}
		})
	}
}
