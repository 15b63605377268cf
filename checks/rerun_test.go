package checks

import (
	"strings"
	"testing"

	"podtriage/probes"
)

func TestAccessFixCanStartAndIsNoRepeat(t *testing.T) {
	type place = probes.Place
	closed := probes.App{PID: 1, Container: "app", Needs: probes.AccessPtrace}
	for name, test := range map[string]struct {
		place place
		app   probes.App
		want  string
	}{
		"no target":           {place{Pod: "web", UID: 65532}, probes.App{}, "--profile=restricted -- podtriage"},
		"no target, root pod": {place{Pod: "web"}, probes.App{}, `--profile=restricted --custom <(echo '{"securityContext":{"runAsUser":65532,`},
		"hostPID, not found":  {place{Pod: "web", UID: 65532, HostPID: true, HostNetwork: true}, probes.App{}, "IfNotPresent --profile=restricted -- podtriage --pid PID"},
		"closed to root":      {place{Pod: "web"}, closed, "--profile=general"},
		"closed to ptrace":    {place{Pod: "web", Capabilities: []string{"SYS_PTRACE"}}, closed, "--profile=sysadmin"},
		"host network": {
			place{PodUID: "0b-1c", UID: 65532}, closed,
			`kubectl debug $(kubectl get pods -A -o jsonpath='{range .items[?(@.metadata.uid=="0b-1c")]}{.metadata.name} -n {.metadata.namespace}{end}') -i `,
		},
	} {
		test.place.InPod = true
		if got := accessFix(&probes.Snapshot{Place: test.place, App: &test.app}); !strings.Contains(got, test.want) {
			t.Errorf("%s: %s\nlacks %s", name, got, test.want)
		}
	}
}

func TestCgroupAdviceNamesThePod(t *testing.T) {
	for place, want := range map[*probes.Place]string{
		{InPod: true, Pod: "web"}:      `grep -F 'pod="'web'"'`,
		{InPod: true, PodUID: "0b-1c"}: `{end}') -o jsonpath='{.metadata.name}')'"'`,
	} {
		_, got := cgroupAdvice(&probes.Snapshot{Place: *place, App: &probes.App{Readable: true}}, &probes.Vitals{})
		if !strings.HasSuffix(got, want) {
			t.Errorf("%s\ndoes not end in %s", got, want)
		}
	}
}
