package advice

import (
	"strings"
	"testing"

	"podtriage/probes/record"
)

func TestAccessFixCanStartAndIsNoRepeat(t *testing.T) {
	type place = record.Place
	closed := record.App{PID: 1, Container: "app", Needs: record.AccessPtrace}
	for name, test := range map[string]struct {
		place place
		app   record.App
		want  string
	}{
		"no target":           {place{Pod: "web", UID: 65532}, record.App{}, "--profile=restricted -- podtriage"},
		"no target, root pod": {place{Pod: "web"}, record.App{}, `--profile=restricted --custom <(echo '{"securityContext":{"runAsUser":65532,`},
		"hostPID, not found":  {place{Pod: "web", UID: 65532, HostPID: true, HostNetwork: true}, record.App{}, "IfNotPresent --profile=restricted -- podtriage --pid PID"},
		"closed to root":      {place{Pod: "web"}, closed, "--profile=general"},
		"closed to ptrace":    {place{Pod: "web", Capabilities: []string{"SYS_PTRACE"}}, closed, "--profile=sysadmin"},
		"host network": {
			place{PodUID: "0b-1c", UID: 65532}, closed,
			`kubectl debug $(kubectl get pods -A -o jsonpath='{range .items[?(@.metadata.uid=="0b-1c")]}{.metadata.name} -n {.metadata.namespace}{end}') -i `,
		},
	} {
		test.place.InPod = true
		if got := AccessFix(&record.Snapshot{Place: test.place, App: &test.app}); !strings.Contains(got, test.want) {
			t.Errorf("%s: %s\nlacks %s", name, got, test.want)
		}
	}
}
