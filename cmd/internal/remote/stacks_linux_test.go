package remote

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"podtriage/checks"
	"podtriage/probes/record"
)

func TestPtraceIsAskedForOnlyWhereStacksNeedIt(t *testing.T) {
	for name, c := range map[string]struct {
		stacks, yama, webhook bool
		level                 string
		profiles, forbiddenBy string
	}{
		"a default run":       {yama: true, profiles: "restricted"},
		"no Yama":             {stacks: true, profiles: "restricted restricted"}, // the first only looks
		"Yama":                {stacks: true, yama: true, profiles: "restricted general"},
		"Pod Security":        {stacks: true, yama: true, level: "baseline", profiles: "restricted", forbiddenBy: "level baseline"},
		"the same, not asked": {yama: true, level: "baseline", profiles: "restricted", forbiddenBy: "level baseline"},
		"a webhook":           {stacks: true, yama: true, webhook: true, profiles: "restricted general restricted"},
	} {
		t.Run(name, func(t *testing.T) {
			seen := record.Snapshot{
				App:    &record.App{PID: 1, UID: 5, GID: 5, Needs: record.AccessSameIDs, StacksNeedPtrace: c.yama},
				Stacks: &record.Stacks{Unread: record.StacksRefused},
			}
			t.Setenv("REPORT", string(mustJSON(checks.Evaluate(seen))))
			calls := fakeKubectl(t, fmt.Sprintf(`debug*) echo "${3#*=}" >"$0.name"
	if %t && echo "$*" | grep -q profile=general; then echo 'admission webhook denied the request' >&2; exit 1; fi ;;
logs*) printf '%%s\n' "$REPORT" ;;
get\ namespace/*) echo '{"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "%s"}}}' ;;
get\ pod/web*) printf '{"status": {"containerStatuses": [{"name": "app", "state": {"running": {}}}],
	"ephemeralContainerStatuses": [{"name": "%%s", "state": {"terminated": {}}}]}}' "$(cat "$0.name")" ;;`, c.webhook, c.level))
			runner := quietRunner()
			runner.ReadsApp, runner.Stacks = true, c.stacks
			outcome, err := runner.run(t.Context(), runningPod(t, "securityContext: {runAsUser: 5, runAsGroup: 5}"))
			if err != nil {
				t.Fatal(err)
			}
			var profiles []string
			for _, match := range regexp.MustCompile(`--profile=(\w+)`).FindAllStringSubmatch(calls(), -1) {
				profiles = append(profiles, match[1])
			}
			if got := strings.Join(profiles, " "); got != c.profiles {
				t.Errorf("added containers with the profiles %q, want %q", got, c.profiles)
			}
			if got := outcome.Report.Measurements.Plugin.PtraceForbiddenBy; !strings.HasSuffix(got, c.forbiddenBy) {
				t.Errorf("the report blames %q", got)
			}
		})
	}
}
