package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

const (
	plantedSecret = "hunter2-s3cr3t"
	// plantedEscape sets the terminal's title. Its visible part shows that the input reached the output.
	plantedEscape = "\x1b]0;planted\a"
)

// One run gets a secret and an escape sequence through each of its inputs: the three environments,
// the pod file, resolv.conf, a URL, a server's answer, a probe's command line, a socket's path, and the
// name of a process and its thread.
func TestNoSecretOrEscapeSequenceReachesAnyOutput(t *testing.T) {
	testlab.Slow(t)
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	dir := testlab.OpenTempDir(t)
	file := func(name, content string) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
		return path
	}
	network := testlab.NewNetwork(t)
	testlab.ServeHTTP(t, network.Client.Listen(t, ":8080"), func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Set-Cookie", "session="+plantedSecret)
		w.WriteHeader(http.StatusInternalServerError)
		_, _ = io.WriteString(w, fmt.Sprintf("body %s {\"password\": %q}\nGET %s\nAuthorization: %s", plantedEscape, plantedSecret, r.URL, r.Header.Get("Authorization")))
	})

	network.Client.Do(t, func() error {
		path := "@socket" + plantedEscape + "/token=" + plantedSecret
		listener, err := net.Listen("unix", path)
		if err != nil {
			return err
		}
		t.Cleanup(func() { listener.Close() })
		client, err := net.Dial("unix", path)
		if err == nil {
			t.Cleanup(func() { client.Close() })
		}
		return err
	})

	environ := envOfPod([]string{
		"DB_PASSWORD=" + plantedSecret, "REDIS_PORT=tcp://:" + plantedSecret + "@db:6379", "PODTRIAGE_NAMESPACE=ns" + plantedEscape,
		"LONG" + plantedEscape + "=" + strings.Repeat(plantedSecret, 9000),
	})
	oddSleep := filepath.Join(dir, "\x1b]0;planted\a")
	if err := os.Symlink(testlab.NeedTool(t, "sleep"), oddSleep); err != nil {
		t.Fatal(err)
	}
	pod := testlab.NewPod(t, testlab.Command{Program: oddSleep, Args: []string{"600"}, Env: environ, Net: network.Client})
	hostname, _ := os.Hostname()
	podFile := file("pod.yaml", fmt.Sprintf(`
apiVersion: v1
kind: Pod
metadata: {name: %[3]q, annotations: {note: %[1]q}}
status: {podIP: %[4]s}
spec:
  nodeName: "node%[2]s"
  containers:
  - name: "app%[2]s"
    env: [{name: TOKEN, value: %[1]q}]
    livenessProbe: {periodSeconds: 1, exec: {command: [redis-cli, -a, %[1]q, "ping%[2]s"]}}
    readinessProbe:
      httpGet: {port: 8080, path: "/ready?token=%[1]s", httpHeaders: [{name: Authorization, value: "Bearer %[1]s"}]}
`, plantedSecret, `\e]0;planted\a`, hostname, testlab.ClientIP))
	url := fmt.Sprintf("http://user:%s@%s:8080/?api_key=%[1]s", plantedSecret, testlab.ClientIP)
	saved := filepath.Join(dir, "report.json")

	run := testlab.Start(t, testlab.Command{Pod: pod, Env: environ, Args: []string{
		"-o", "ndjson", "--save", saved, "-d", "4s", "-c", "5", "--pod-file", podFile, url,
		"--env-file", file("saved.env", strings.Join(environ, "\x00")),
		"--resolv-conf", file("resolv.conf", "# "+plantedSecret+"\nnameserver 127.0.0.1\nsearch x"+plantedEscape+".svc.cluster.local\noptions timeout:1\n"),
	}})
	for !run.Ended() {
		probe := fmt.Sprintf("sleep 0.2; : mysql -p%s --token=%[1]s '%s'", plantedSecret, plantedEscape)
		testlab.Run(t, testlab.Command{Pod: pod, Program: "sh", Args: []string{"-c", probe}, Env: []string{testlab.Path}})
		time.Sleep(300 * time.Millisecond) // the pace of the probe, not a wait
	}
	document, _ := os.ReadFile(saved)
	report := verdict.Parse(t, string(document))
	wantPlantedInputsShown(t, report)

	// A report is an input too, and its text is then no longer escaped.
	hostile := file("hostile.json", strings.NewReplacer(`\\x1b`, `\u001b`, `\\a`, `\u0007`).Replace(string(document)))
	outputs := map[string]testlab.Result{"the run": run.Wait(t), "the saved report": {Stdout: string(document)}}
	for _, args := range [][]string{
		{"show", hostile, "-o", "text"}, {"show", hostile, "-o", "json"}, {"show", hostile, "-o", "ndjson"}, {"show", hostile, "-o", "prometheus"},
		{"show", hostile, "-o", "markdown"}, {"show", hostile, "-o", "html"}, {"diff", saved, hostile, "-o", "markdown"}, {"diff", saved, hostile, "-o", "html"},
		{"show", hostile, "--verbose"}, {"diff", saved, hostile}, {"diff", saved, hostile, "-o", "json"}, {"lint", podFile}, {"lint", podFile, "-o", "json"},
		{strings.Replace(url, "http", "ftp"+plantedEscape, 1)}, {"env", url}, {"dns", url}, {"--rate", url}, {"show", url}, {"explain", url},
	} {
		outputs[fmt.Sprintf("%q", args)] = testlab.Run(t, testlab.Command{Args: args})
	}
	for name, output := range outputs {
		text := output.Stdout + output.Stderr
		if text == "" || strings.Contains(text, plantedSecret) || strings.ContainsAny(text, "\x1b\a") {
			lines := slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool {
				return !strings.Contains(line, plantedSecret) && !strings.ContainsAny(line, "\x1b\a")
			})
			t.Errorf("%s is empty or has: %.600q", name, lines)
		}
	}
}

// wantPlantedInputsShown keeps the test honest: what never reached the report cannot leak from it.
func wantPlantedInputsShown(t *testing.T, report verdict.Report) {
	t.Helper()
	for id, want := range map[string]string{
		"env.size-limit": `LONG\x1b]0;planted`, "http.probe": `body \x1b]0;planted`, "probes.exec": "mysql",
		"app.requests": `@socket\x1b]0;planted`, "app.threads": "planted",
	} {
		if text := fmt.Sprint(report.All(id)); !strings.Contains(text, want) {
			t.Errorf("%s does not show %q: %s", id, want, text)
		}
	}
	if app := report.Measurements.App; !strings.Contains(app.Name, "planted") {
		t.Errorf("the app is %+v", app)
	}
}
