package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"podtriage/checks/report"
	"podtriage/internal/servicelinks"
	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

const oneService = "apiVersion: v1\nkind: Service\nmetadata: {name: cart}\nspec: {ports: [{port: 81}]}\n"

func wantRefusal(t *testing.T, c testlab.Command, words ...string) {
	t.Helper()
	res := testlab.Run(t, c)
	res.WantExit(t, 2)
	for _, word := range words {
		if !strings.Contains(res.Stderr, word) {
			t.Errorf("%q: the message lacks %q: %s", c.Args, word, res.Stderr)
		}
	}
}

func TestADamagedEnvironmentIsReadRightOrRefusedByName(t *testing.T) {
	testlab.Parallel(t)
	links := servicelinks.Service{Name: "cart", ClusterIP: "10.96.4.4", Ports: []servicelinks.Port{{Number: 81}}}.Variables()
	command := func(separator string) testlab.Command {
		return testlab.Command{Args: []string{"env", "--env-file", "-", "-o", "json"}, Stdin: "LANG=C" + separator + strings.Join(links, separator)}
	}
	for separator, form := range map[string]string{" ": "joined on one line", "": "lost its NUL bytes", "\n\t": "indented"} {
		wantRefusal(t, command(separator), "standard input", form)
	}
	rep := verdict.Parse(t, testlab.Run(t, command("\r\r\n")).Stdout)
	rep.WantFigure(t, "env.service-links", "file", "link_variables", len(links))
}

func TestLintDropsNoInputThatTheUserNamed(t *testing.T) {
	testlab.Parallel(t)
	item := "- {apiVersion: v1, kind: Service, metadata: {name: s, labels: {pad: " + strings.Repeat("x", 1000) + "}}}\n"
	for text, reason := range map[string]string{
		"NAME   TYPE\ncart   ClusterIP\n": "no Kubernetes objects",
		"":                                "no Kubernetes objects",
		"apiVersion: v1\nitems:\n" + item: "cut short",
		"apiVersion: v1\nitems:\n" + strings.Repeat(item, 1200): "cut short", // long enough to be streamed
		oneService + oneService:                                 "line 6: the key kind is repeated",
	} {
		dir := lintFolder(t, map[string]string{"good.yaml": oneService, "other.yaml": text})
		wantRefusal(t, testlab.Command{Args: []string{"lint", "good.yaml", "other.yaml"}, Dir: dir}, "other.yaml", reason)
		wantRefusal(t, testlab.Command{Args: []string{"lint", "good.yaml", "-"}, Dir: dir, Stdin: text}, "standard input", reason)
	}
	good := filepath.Join(lintFolder(t, map[string]string{"good.yaml": oneService}), "good.yaml")
	lintRun(t, `{"apiVersion": "v1", "items": [], "kind": "List"}`, 0, good, "-")
}

func TestLintTakesAListsKindFromAfterItsItems(t *testing.T) {
	testlab.Parallel(t)
	rep := lintRun(t, `{"apiVersion": "v1", "items": [{"metadata": {"name": "a"}, "spec": {"ports": [{"port": 1}]}},
		{"metadata": {"name": "b"}, "spec": {"ports": [{"port": 2}]}}], "kind": "ServiceList"}`, 0, "-")
	rep.WantFigure(t, "lint.service-links", "default", "services", 3) // with the API Service
}

func TestLintOfAFolderFollowsLinksAndNamesWhatIsBroken(t *testing.T) {
	testlab.Parallel(t)
	elsewhere := lintFolder(t, map[string]string{"cart.yaml": oneService})
	dir := lintFolder(t, map[string]string{"broken.yaml": "a: [\n", "values.yaml": "replicas: 3\n"})
	for link, target := range map[string]string{filepath.Join(dir, "linked"): elsewhere, filepath.Join(elsewhere, "loop"): dir} {
		if err := os.Symlink(target, link); err != nil {
			t.Fatal(err)
		}
	}
	rep := lintRun(t, "", 3, dir)
	rep.WantFigure(t, "lint.service-links", "default", "services", 2)
	unread := rep.Want(t, "lint.unread", "input", report.Unknown)
	if !strings.Contains(unread.Summary, "broken.yaml") || unread.Figures["files"] != 1 {
		t.Errorf("want broken.yaml alone: %+v", unread)
	}
}

func TestSaveNeverOverwritesAnInput(t *testing.T) {
	testlab.Parallel(t)
	dir := lintFolder(t, map[string]string{"deploy/cart.yaml": oneService, "app.env": "A=1\n"})
	for _, line := range []string{
		"lint deploy/cart.yaml --save ./deploy/../deploy/cart.yaml", "lint deploy --save deploy/cart.yaml", "env --env-file app.env --save app.env",
	} {
		wantRefusal(t, testlab.Command{Args: strings.Fields(line), Dir: dir}, "would overwrite an input")
	}
	if text, _ := os.ReadFile(filepath.Join(dir, "deploy/cart.yaml")); string(text) != oneService {
		t.Errorf("the manifest is now %q", text)
	}
	for range 2 { // an earlier report may go
		testlab.Run(t, testlab.Command{Args: strings.Fields("lint deploy --save deploy/report.json"), Dir: dir}).WantExit(t, 0)
	}
}

func TestAFileThatIsNoResolvConfIsRefused(t *testing.T) {
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	for text, reason := range map[string]string{
		"Status: Running\n": "holds no setting", "nameserver 127.0.0.1:53\n": "must be an IP address", "  nameserver 127.0.0.1\n": "indented",
	} {
		wantRefusal(t, testlab.Command{Args: []string{"dns", "--resolv-conf", "-", "db.test"}, Stdin: text}, reason)
	}
}
