package vm

import (
	"slices"
	"strings"
	"testing"

	"podtriage/probes/record"
	"podtriage/test/testlab"
)

func TestStacksUnderYamaTakePtrace(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	// With no hostPath, as the level baseline must admit the pod.
	n.start(t, testlab.App{Name: "app", Image: n.ImageWith(t, "./test/vm/testdata/stuckapp"), Command: []string{"stuckapp", "futex"}})
	capabilities := func() string {
		return n.Kubectl(t, "get", "pod", "app", "-o", "jsonpath={.spec.ephemeralContainers[*].securityContext.capabilities.add}")
	}
	watch := []string{"app", "-o", "json", "--", "app", "-d", "3s"}

	usual := parse(t, n.plugin(t, watch...).Stdout).Measurements
	if usual.Stacks.Unread != record.StacksRefused || capabilities() != "" {
		t.Fatalf("a default run had the capabilities %q, and the stacks %+v", capabilities(), usual.Stacks)
	}

	n.Kubectl(t, "label", "namespace", n.Namespace, "--overwrite", "pod-security.kubernetes.io/enforce=baseline")
	forbidden := n.plugin(t, append(slices.Clone(watch), "--stacks")...)
	policy := parse(t, forbidden.Stdout).Measurements.Plugin.PtraceForbiddenBy
	if !strings.Contains(policy, "baseline") || !strings.Contains(forbidden.Stderr, "SYS_PTRACE") || capabilities() != "" {
		t.Errorf("under baseline it had the capabilities %q, blamed %q, and said:\n%s", capabilities(), policy, forbidden.Stderr)
	}

	n.Kubectl(t, "label", "namespace", n.Namespace, "pod-security.kubernetes.io/enforce-")
	stacks := parse(t, n.plugin(t, append([]string{"--stacks"}, watch...)...).Stdout).Measurements.Stacks
	planted := slices.ContainsFunc(stacks.Groups, func(g record.StackGroup) bool {
		return slices.ContainsFunc(g.Frames, func(f record.Frame) bool { return strings.HasPrefix(f.Function, "main.awaitFutex") })
	})
	if !planted || !strings.Contains(capabilities(), "SYS_PTRACE") {
		t.Errorf("with the capabilities %q, the stacks are %+v", capabilities(), stacks)
	}
}
