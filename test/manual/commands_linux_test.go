package manual

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"podtriage/test/testlab"
)

// shellSetup lets an example run with no cluster. podtriage is the real one, and is interrupted if it watches
// for long. The plugin is the real one too, and must get as far as calling kubectl.
const shellSetup = `
refused() { echo "$*" >>refused; }
podtriage() {
  timeout --preserve-status -s INT 3 "$PODTRIAGE" "$@"
  [ $? != 2 ] || refused podtriage "$@"
}
plugin() {
  rm -f called
  PATH=$PWD/bin "$PLUGIN" "$@"
  [ -e called ] || refused kubectl podtriage "$@"
}
kubectl() {
  case $1 in
    podtriage) shift && plugin "$@" ;;
    debug) while [ "$1" != -- ]; do shift; done && shift && "$@" ;;
    get) cat pod.json ;;
    logs) cat before.json ;;
    exec) echo HOME=/ ;;
  esac
}
helm() { cat pod.json; }
jq() { command jq "$@" || refused jq "$@"; }
sleep() { :; }
`

const examplePod = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}, "spec": {"containers": [{"name": "app"}]}}`

// usesPodtriage leaves out the commands that build and test, which CI runs itself.
var usesPodtriage = regexp.MustCompile(`^(podtriage|kubectl|helm|jq|source|\{) `)

func TestCommandsRun(t *testing.T) {
	testlab.Slow(t)
	if !testlab.Isolate(t) {
		return
	}
	testlab.NeedTool(t, "jq")
	ran := 0
	for _, page := range pages(t) {
		for i, block := range codeBlock.FindAllStringSubmatch(read(t, page), -1) {
			script := commandsOf(block[2])
			if block[1] != "sh" || script == "" {
				continue
			}
			ran++
			t.Run(fmt.Sprint(filepath.Base(page), i), func(t *testing.T) {
				t.Parallel()
				runExample(t, script)
			})
		}
	}
	if ran == 0 {
		t.Error("found no command in the manual")
	}
}

func commandsOf(block string) (script string) {
	for line := range strings.Lines(strings.ReplaceAll(block, "\\\n", "")) {
		if usesPodtriage.MatchString(line) {
			script += line
		}
	}
	return script
}

func runExample(t *testing.T, script string) {
	dir, saved := t.TempDir(), filepath.Join(root, "test", "golden", "testdata")
	for name, content := range map[string]string{
		"before.json": read(t, filepath.Join(saved, "reports", "pod-links.json")),
		"after.json":  read(t, filepath.Join(saved, "reports", "pod-healthy.json")),
		"fleet.json":  read(t, filepath.Join(saved, "fleets", "loss.json")),
		"pod.json":    examplePod, "deploy/web.json": examplePod,
		"bin/kubectl": "#!/bin/sh\n: >called; exit 1\n",
	} {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		testlab.WriteProgram(t, path, content)
	}
	res := testlab.Run(t, testlab.Command{
		Program: "bash", Args: []string{"-c", shellSetup + script + "exit 0"}, Dir: dir,
		Env: []string{testlab.Path, "PODTRIAGE=" + testlab.Podtriage(t), "PLUGIN=" + testlab.Plugin(t), "PODTRIAGE_IMAGE=podtriage"},
	})
	if refused, _ := os.ReadFile(filepath.Join(dir, "refused")); len(refused) > 0 || res.ExitCode != 0 {
		t.Errorf("refused:\n%s\n%s", refused, res.Stderr)
	}
}
