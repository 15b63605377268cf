package vm

import (
	"strings"
	"testing"

	"podtriage/checks/report"
	"podtriage/test/testlab"
)

func TestEachProfileReadsWhatAppArmorAllows(t *testing.T) {
	t.Parallel()
	const asRoot = `{"securityContext": {"runAsUser": 0, "runAsGroup": 0}}`
	n := newNode(t)
	n.StartApps(t,
		testlab.App{Name: "user", Spec: onVM},
		testlab.App{Name: "root", Spec: onVM, Root: true},
		testlab.App{Name: "unconfined", Spec: onVM, Root: true, Container: "securityContext: {appArmorProfile: {type: Unconfined}}"},
	)
	if profile := n.Kubectl(t, "exec", "user", "--", "cat", "/proc/1/attr/current"); !strings.Contains(profile, "(enforce)") {
		t.Fatalf("AppArmor does not confine the app: %q", profile)
	}
	for _, tc := range []struct {
		pod, profile, custom string
		kernel               string // its answer to a shell in the same container
		fix                  string
	}{
		{"user", "restricted", "", "closed", `"runAsUser":1000`},
		{"user", "restricted", testlab.SameUserAsApp, "open", ""},
		{"root", "baseline", asRoot, "open", ""},
		{"user", "netadmin", asRoot, "closed", `"runAsUser":1000`},
		{"unconfined", "general", asRoot, "closed", "--profile=sysadmin"},
		{"unconfined", "sysadmin", asRoot, "open", ""},
	} {
		t.Run(tc.pod+" is "+tc.kernel+" to "+tc.profile, func(t *testing.T) {
			debug := testlab.Debug{Pod: tc.pod, Target: "app", Profile: tc.profile, Custom: tc.custom}
			kernel, rep := n.witnessed(t, debug,
				"if { true </proc/1/environ; } 2>/dev/null; then echo open; else echo closed; fi; podtriage app -d 1s -o json")
			if kernel != tc.kernel {
				t.Fatalf("the kernel says that the app is %s", kernel)
			}
			memory := rep.Get(t, "app.memory", "app")
			if unknown := memory.Status == report.Unknown; unknown != (kernel == "closed") || !strings.Contains(memory.Fix, tc.fix) {
				t.Errorf("the app is %s, and the fix should hold %q: %+v", kernel, tc.fix, memory)
			}
		})
	}
	t.Run("the plugin takes every privilege only when told to", func(t *testing.T) {
		closed := parse(t, n.plugin(t, "unconfined", "-o", "json", "--", "app", "-d", "1s").Stdout)
		if memory := closed.Want(t, "app.memory", "app", report.Unknown); !strings.Contains(memory.Fix, "--privileged") {
			t.Errorf("the fix is %q", memory.Fix)
		}
		open := parse(t, n.plugin(t, "unconfined", "--privileged", "-o", "json", "--", "app", "-d", "1s").Stdout)
		open.Want(t, "app.memory", "app", report.OK)
	})
}
