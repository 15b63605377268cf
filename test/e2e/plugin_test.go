//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/creack/pty"

	"podtriage/test/testlab"
)

// pluginFakeKubectl stands in for a cluster whose debug containers end at once. A test's own
// cases go first. Pod NAME is on node n, and $state is that of its debug container.
// $node is set in the calls about a pod that the plugin made for that node.
const pluginFakeKubectl = `#!/bin/bash
cd "${0%%/*}"
echo "$*" >>calls
for arg; do case $arg in pod/*|node/*) name=${arg#*/};; --container=podtriage*) [ $1 = debug ] && echo "${arg#*=}" >"$name.container";; esac; done
node=$(cat "node-of.$name" 2>/dev/null)
state='{"terminated": {"exitCode": 0}}' uid=1 restarts=0 app_state='{"running": {}}' app='{"runAsUser": 5, "runAsGroup": 5}'
results='[{"id": "env.service-links", "subject": "app", "status": "ok", "summary": "fine"}]' seen=null connect=null
pod() {
  echo '{"kind": "Pod", "metadata": {"name": "'$1'", "namespace": "shop", "uid": "'$uid'"},
    "spec": {"nodeName": "n", "containers": [{"name": "app", "securityContext": '"$app"'}]},
    "status": {"phase": "Running", "containerStatuses": [{"name": "app", "restartCount": '$restarts', "state": '"$app_state"'}],
    "ephemeralContainerStatuses": [{"name": "'${node:+$1}$(cat "$1.container" 2>/dev/null)'", "state": '"$state"'}]}}'
}
fail() { echo "$1" >&2; exit 1; }
case "$*" in
%s
esac
case "$*" in
  auth*) echo yes;;
  get*--selector=*) for i in $(seq "${3#*count=}"); do pod p$i; done;;
  get*pod/*) pod $name;;
  get*node/*) echo '{"kind": "Node", "metadata": {"name": "'$name'"}}';;
  create*) [[ $(cat) =~ \"name\":\"([^\"]*).*\"nodeName\":\"([^\"]*) ]] && echo "${BASH_REMATCH[2]}" >"node-of.${BASH_REMATCH[1]}";;
  logs*) echo '{"schema": 1, "version": "0.1.0", "complete": true, "status": "ok", "results": '"$results"', "measurements": {"app": '"$seen"', "connect": '"$connect"'}}';;
esac
`

type pluginFake struct{ dir string }

func newPluginFake(t *testing.T, cases string) pluginFake {
	t.Helper()
	testlab.NeedTool(t, "bash")
	fake := pluginFake{t.TempDir()}
	testlab.WriteProgram(t, filepath.Join(fake.dir, "kubectl"), fmt.Sprintf(pluginFakeKubectl, cases))
	return fake
}

func (f pluginFake) command(t *testing.T, line string) testlab.Command {
	t.Helper()
	return testlab.Command{
		Program: testlab.Plugin(t), Args: strings.Fields(line), Dir: f.dir,
		Env: []string{"PATH=" + f.dir + ":/usr/bin:/bin", "PODTRIAGE_IMAGE=image", "TMPDIR=" + f.dir},
	}
}

func (f pluginFake) run(t *testing.T, line string, code int, wanted ...string) testlab.Result {
	t.Helper()
	res := testlab.Run(t, f.command(t, line))
	res.WantExit(t, code)
	for _, want := range wanted {
		if all := res.Stdout + res.Stderr; !strings.Contains(strings.Join(strings.Fields(all), " "), want) {
			t.Errorf("%s: want %q in:\n%s", line, want, all)
		}
	}
	if left, _ := filepath.Glob(filepath.Join(f.dir, "podtriage-*")); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
	return res
}

// calls gives the calls of kubectl that start so.
func (f pluginFake) calls(prefix string) []string {
	data, _ := os.ReadFile(filepath.Join(f.dir, "calls")) // none before the first
	return slices.DeleteFunc(strings.Split(string(data), "\n"), func(call string) bool { return call == "" || !strings.HasPrefix(call, prefix) })
}

func TestPluginHelpAndVersionNeedNoCluster(t *testing.T) {
	testlab.Parallel(t)
	fake := newPluginFake(t, "")
	fake.run(t, "", 0, "kubectl podtriage deploy/web -- db.example.com:5432", "docker buildx build", "--image-pull-policy")
	podtriage := testlab.Run(t, testlab.Command{Args: []string{"version"}})
	fake.run(t, "version", 0, "kubectl-"+strings.TrimSpace(podtriage.Stdout))
	if calls := fake.calls(""); len(calls) > 0 {
		t.Errorf("ran kubectl %v", calls)
	}
	res := testlab.Run(t, testlab.Command{Program: testlab.Plugin(t), Args: []string{"web", "--image=image"}, Env: []string{"PATH=" + t.TempDir()}})
	if res.WantExit(t, 2); !strings.Contains(res.Stderr, "must be on PATH") {
		t.Error(res.Stderr)
	}
}

func TestPluginTellsEachWayToFail(t *testing.T) {
	testlab.Parallel(t)
	const noLog = "logs*) exit;; "
	for want, cases := range map[string]string{
		"killed for lack of memory":                     noLog + `*) state='{"terminated": {"exitCode": 137, "reason": "OOMKilled"}}';;`,
		"pod web was deleted during the run":            `*) [ -e web.container ] && uid=2;;`,
		"cannot start (CreateContainerConfigError): no": `*) state='{"waiting": {"reason": "CreateContainerConfigError", "message": "no"}}';;`,
		`left no report: boom\x1b[2J`:                   `logs*) printf 'boom\033[2J\n'; exit;;`,
		"use a newer podtriage":                         `logs*) echo '{"schema": 99, "results": []}'; exit;;`,
		"cannot read the log of container":              `logs*) fail "error: the kubelet is away";;`,
		"kubectl get failed: no route":                  `get*) [ -e web.container ] && fail "no route";;`,
		"admission policy refused it":                   `debug*) fail 'Error from server: admission webhook "w" denied the request: no';;`,
	} {
		if res := newPluginFake(t, cases).run(t, "web", 3, want); res.Stdout != "" {
			t.Errorf("%s: printed %s", want, res.Stdout)
		}
	}
}

func TestPluginOwnsUpToARestartDuringTheRun(t *testing.T) {
	testlab.Parallel(t)
	newPluginFake(t, `logs*) exit;; *) [ -e web.container ] && restarts=1;;`).
		run(t, "web", 3, "the run may have caused this restart", "This report has only what the kubelet saw")
}

func TestPluginFallsBackWhenRootIsRefused(t *testing.T) {
	testlab.Parallel(t)
	fake := newPluginFake(t, `debug*--profile=baseline*) fail 'Error from server (Forbidden): pods "web" is forbidden: violates PodSecurity';;
		*) app={} seen='{"pid": 1, "needs": "root"}';;`)
	fake.run(t, "web -v", 0, "read only as root, which the cluster refuses", "fine")
	if calls := fake.calls("debug"); len(calls) != 3 || !strings.Contains(calls[2], "--profile=restricted") {
		t.Errorf("%q", calls)
	}
}

func TestPluginExaminesThePodAroundACrashingApp(t *testing.T) {
	testlab.Parallel(t)
	fake := newPluginFake(t, `*) app_state='{"waiting": {"reason": "CrashLoopBackOff"}}';;`)
	fake.run(t, "web", 0, "Container app of pod web is not running")
	if calls := fake.calls("debug"); len(calls) != 1 || strings.Contains(calls[0], "--target") {
		t.Errorf("the kubelet cannot target a container that does not run: %q", calls)
	}
}

func TestPluginKeepsTheExecLimitWithoutItsProof(t *testing.T) {
	testlab.Parallel(t)
	newPluginFake(t, `logs*) echo "exec /bin/podtriage: argument list too long"; exit;;
		get*services*) fail 'Error from server (Forbidden): services is forbidden: User "u" cannot list';;`,
	).run(t, "web -v", 1, "CRITICAL env.size-limit", "could not be listed to prove it")
}

func TestPluginPassesItsClusterFlagsToEveryCall(t *testing.T) {
	testlab.Parallel(t)
	fake := newPluginFake(t, "")
	fake.run(t, "web -n shop --context prod --kubeconfig kc --image-pull-policy Never -v", 0, "fine")
	for _, call := range fake.calls("") {
		if !strings.Contains(call, " --kubeconfig=kc --context=prod --namespace=shop ") {
			t.Error(call)
		}
	}
	if calls := fake.calls("debug"); len(calls) != 1 || !strings.Contains(calls[0], "--image=image --image-pull-policy=Never --target=app") {
		t.Errorf("%q", calls)
	}
}

// The results of this release get the context in each command, which package golden shows.
func TestPluginNamesTheClusterForAdviceOfAnotherRelease(t *testing.T) {
	testlab.Parallel(t)
	fake := newPluginFake(t, `*) results='[{"id": "a.b", "status": "warning", "fix": "Ask:\n$ kubectl get x"}]';;`)
	fake.run(t, "web --context prod -o json", 0, `Ask:\n$ kubectl get x`, "Add --context=prod to any kubectl command")
}

func TestPluginFleetSurvivesAFailingPod(t *testing.T) {
	testlab.Parallel(t)
	fake := newPluginFake(t, `debug*pod/p2*) fail "error: bad luck";;`)
	fake.run(t, "-l count=3 --save fleet.json --verbose", 3, "UNKNOWN p2 n no report", "bad luck", "OK In 2 of 3 pods: env.service-links")
	var saved struct {
		Schema   int
		Complete bool
		Pods     []struct {
			Name, Error string
			Report      *struct{ Status string }
		}
	}
	data, _ := os.ReadFile(filepath.Join(fake.dir, "fleet.json"))
	if err := json.Unmarshal(data, &saved); err != nil || saved.Schema != 1 || saved.Complete || len(saved.Pods) != 3 ||
		saved.Pods[0].Error == "" || saved.Pods[1].Report == nil || saved.Pods[2].Report == nil {
		t.Errorf("%v in %s", err, data)
	}
	if lines := strings.Split(strings.TrimSpace(fake.run(t, "-l count=3 -o ndjson", 3).Stdout), "\n"); len(lines) != 4 || !json.Valid([]byte(lines[3])) {
		t.Errorf("%q", lines)
	}
	fake.run(t, "-l count=3 -o prometheus", 3, `podtriage_run_complete{namespace="shop",pod="p2",node="n"} 0`, `pod="p3",node="n"} 1`)
}

func TestPluginFleetAsksAndBoundsItsWork(t *testing.T) {
	testlab.Slow(t)
	testlab.Parallel(t)
	// A pod is busy from its debug call to its log, and each debug call notes how many are.
	fake := newPluginFake(t, `debug*) touch $name.busy; echo busy $(ls *.busy | wc -l) >>calls;;
		logs*) rm -f $name.busy; seen='{"pid": 1, "uid": 5, "needs": "same-ids"}';;
		*) app={};;`)
	fake.run(t, "-l count=11", 2, "cannot be removed, to 11 pods; say --yes")
	fake.run(t, "-l count=21 --yes -- db:3306", 2, "port 3306 gets 20 attempts in all")
	fake.run(t, "-l count=11 --dry-run", 0, "kubectl debug --namespace=shop pod/p11")
	if calls := fake.calls("debug"); len(calls) > 0 {
		t.Fatalf("touched pods unasked: %q", calls)
	}
	fake.run(t, "-l count=11 --yes --parallel 2", 0, "11 pods: 11 ok.", "and 1 more pod")
	calls := fake.calls("debug")
	if len(calls) != 11+1 || !strings.Contains(calls[0], "podtriage env") || !strings.Contains(calls[1], "--share=2 ") {
		t.Errorf("want one scout for all, then a run in each: %q", calls)
	}
	if most := slices.Max(fake.calls("busy")); most > "busy 2" {
		t.Error(most)
	}
}

func TestPluginFleetLearnsFromOnePodWhetherACapApplies(t *testing.T) {
	testlab.Slow(t)
	testlab.Parallel(t)
	for _, test := range []struct {
		scope, call string
		code        int
		want        map[string]int // how many runs get each share
	}{
		{"private", "count=5 --parallel 2", 0, map[string]int{"--share=5": 1, "--share=2": 4}},
		{"public", "count=5 --parallel 2", 0, map[string]int{"--share=5": 5}},
		{"public", "count=51 --parallel 100", 3, map[string]int{"--share=51": 1, "--share": 1}},
		{"", "count=51", 3, map[string]int{"--share=51": 3, "--share": 3}},
	} {
		fake := newPluginFake(t, `logs*) connect='{"targets": [{"scope": "`+test.scope+`"}]}';;`)
		res := fake.run(t, "--yes -l "+test.call+" -- connect db:5432", test.code)
		if refused := strings.Contains(strings.Join(strings.Fields(res.Stdout), " "), "50 attempts from the whole fleet"); refused != (test.code == 3) {
			t.Errorf("%+v:\n%s", test, res.Stdout)
		}
		for share, want := range test.want {
			if got := strings.Count(strings.Join(fake.calls("debug"), "\n"), share); got != want {
				t.Errorf("%+v: %d runs got %s", test, got, share)
			}
		}
	}
}

func TestPluginFleetAsksOnATerminal(t *testing.T) {
	testlab.Parallel(t)
	for answer, want := range map[string]int{"\n": 0, "y\n": 11} {
		fake := newPluginFake(t, "")
		command := fake.command(t, "-l count=11")
		cmd := exec.CommandContext(t.Context(), command.Program, command.Args...)
		cmd.Env = command.Env
		terminal, err := pty.Start(cmd)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = terminal.WriteString(answer)
		screen, _ := io.ReadAll(terminal) // ends with EIO
		_, _ = cmd.Wait(), terminal.Close()
		if got := len(fake.calls("debug")); got != want || !strings.Contains(string(screen), "Go on? [y/N]") {
			t.Errorf("%q touched %d pods:\n%s", answer, got, screen)
		}
	}
}

func TestPluginFleetStopsWhenTheImageFailsEverywhere(t *testing.T) {
	testlab.Parallel(t)
	fake := newPluginFake(t, `*) state='{"waiting": {"reason": "ErrImagePull"}}';;`)
	fake.run(t, "-l count=9 --parallel 1", 3, "cannot pull the image", "not touched")
	if calls := fake.calls("debug"); len(calls) != 3 {
		t.Errorf("%q", calls)
	}
}

func TestPluginFleetDeletesItsNodePods(t *testing.T) {
	testlab.Parallel(t)
	fake := newPluginFake(t, `logs*) [ "$node" = b ] && exit;; delete*) [ "$node" = c ] && fail "error: no route";;`)
	fake.run(t, "nodes a b c", 3, "3 nodes: 1 unknown, 2 ok", "is left behind: kubectl delete failed: no route")
	if calls := fake.calls("delete"); len(calls) != 3 {
		t.Errorf("%q", calls)
	}
}

// pluginFindings ends a container's state with podtriage's termination message.
const pluginFindings = `"message": "podtriage: warning; 1 finding in 9 results\nWARNING app.memory app: It is full\n"}}';;`

func TestPluginSaysWhatToDoAboutALogThatWasCutOff(t *testing.T) {
	testlab.Parallel(t)
	newPluginFake(t, `logs*) printf '{"schema": 1, "version": "0.1.0", "results": ['; exit;; *) state='{"terminated": {`+pluginFindings).
		run(t, "web", 3, "cut off", "run this again", "WARNING app.memory app: It is full")
}

func TestPluginWatchesOtherContainersUnlessOneIsPicked(t *testing.T) {
	testlab.Parallel(t)
	fake := newPluginFake(t, `*) app+='}, {"name": "db", "securityContext": '$app; app_state+='}, {"name": "db", "state": '$app_state;;`)
	for line, want := range map[string]int{"web --dry-run": 2, "web --dry-run -c db": 1, "web --dry-run -- dns": 1} {
		if res := fake.run(t, line, 0); strings.Count(res.Stdout, "kubectl debug") != want {
			t.Errorf("%s: want %d debug containers in:\n%s", line, want, res.Stdout)
		}
	}
	fake.run(t, "web --dry-run", 0, "--target=db", "-- podtriage app --output=json")
}

func TestPluginShowsTheFindingsOfAContainerKilledForMemory(t *testing.T) {
	testlab.Parallel(t)
	fake := newPluginFake(t, `logs*) exit;; *) state='{"terminated": {"exitCode": 137, "reason": "OOMKilled", `+pluginFindings)
	fake.run(t, "web", 3, "lack of memory", "WARNING app.memory app: It is full", "try -- app")
	fake.run(t, "web -- app", 3, "too little left; raise the limit")
}
