package e2e

import (
	"strings"
	"testing"

	"podtriage/checks/report"
	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

func TestConnectNeedsNoTargetInAPod(t *testing.T) {
	testlab.Slow(t)
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	res := testlab.Run(t, testlab.NewHealthyPod(t).Debug("connect", "-c", "300", "--rate", "300", "-o", "json"))
	verdict.Parse(t, res.Stdout).Want(t, "connect.syn-loss", testlab.ServerIP+":443", report.OK)
	testlab.Run(t, testlab.Command{Args: []string{"connect"}}).WantExit(t, 2)
}

func TestErrorsHoldNoPassword(t *testing.T) {
	testlab.Parallel(t)
	res := testlab.Run(t, testlab.Command{Args: []string{"show", "http://user:hunter2@127.0.0.1/report"}})
	if res.WantExit(t, 2); strings.Contains(res.Stderr, "hunter2") {
		t.Errorf("the password shows in: %s", res.Stderr)
	}
}

func TestErrorsSurviveAFileNamedLikeASecret(t *testing.T) {
	testlab.Parallel(t)
	res := testlab.Run(t, testlab.Command{Args: []string{"env", "--env-file", "db-secret"}})
	if !strings.Contains(res.Stderr, "db-secret: no such file") {
		t.Errorf("the cause is missing from: %s", res.Stderr)
	}
}
