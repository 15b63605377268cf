package kubelet

import (
	"strings"
	"testing"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/shared/execprobe"
	"podtriage/probes/record"
)

func inline(handler execprobe.ProbeHandler) string {
	return strings.TrimSpace(advice.YAML(handler.Field().Inline()))
}

func TestHandlerForAnEqualCommand(t *testing.T) {
	const host = `httpHeaders: [{name: Host, value: "localhost:7000"}]}`
	for command, want := range map[string]string{
		"curl -fsS localhost:7000/healthz":                                      `httpGet: {port: 7000, path: "/healthz", ` + host,
		"sh -c 'curl --fail -o /dev/null http://localhost:7000 2>&1 || exit 1'": `httpGet: {port: 7000, path: "/", ` + host,
		"curl -kf 'https://localhost:7000/a?b=c&d'":                             `httpGet: {port: 7000, path: "/a?b=c&d", scheme: HTTPS, ` + host,
		`sh -c 'wget -qO- "http://localhost:7000/up"'`:                          `httpGet: {port: 7000, path: "/up", ` + host,
		"/bin/grpc_health_probe -addr=:7000 -service a":                         `grpc: {port: 7000, service: "a"}`,
	} {
		if handler, _ := execprobe.HandlerFor(command, 7000); inline(handler) != want {
			t.Errorf("for %s: got %s, want %s", command, inline(handler), want)
		}
	}
}

func TestNoHandlerUnlessItIsEqual(t *testing.T) {
	for why, command := range map[string]string{
		"passes on any status":      "curl -sS localhost:7000/",
		"another method":            "curl -f --request=PUT localhost:7000/",
		"an attached method":        "curl -fXDELETE localhost:7000/",
		"HEAD":                      "wget --spider localhost:7000/",
		"a Unix socket":             "curl -f --abstract-unix-socket app localhost:7000/",
		"a header":                  "curl -f -H 'X-Check: deep' localhost:7000/",
		"a login":                   "curl -f http://admin@localhost:7000/",
		"a secret":                  "curl -f 'localhost:7000/?token=***'",
		"a variable":                "sh -c 'curl -f localhost:7000/$BASE'",
		"a verified certificate":    "curl -f https://localhost:7000/",
		"two URLs":                  "curl -f localhost:7000/a localhost:7000/b",
		"another host":              "curl -f http://db:7000/",
		"a port that is undeclared": "curl -f localhost:7001/",
		"a look at the body":        "sh -c 'curl -f localhost:7000/ | grep UP'",
		"a failure that is ignored": "sh -c 'curl -f localhost:7000/ || true'",
		"a second command":          "sh -c 'curl -f localhost:7000/; test -e /ready'",
		"a script's argument":       "/check.sh curl -f localhost:7000/",
		"a command that was cut":    "curl -f localhost:7000/lo...",
		"gRPC with TLS":             "grpc_health_probe --tls=1 -addr=:7000",
		"gRPC with a header":        "grpc_health_probe -addr=:7000 -rpc-header a:b",
		"gRPC of another host":      "grpc_health_probe -addr=db:7000",
		"more than an open port":    "pg_isready -p 7000",
		"Linkerd's proxy accepts":   "nc -z localhost 7000",
	} {
		if handler, found := execprobe.HandlerFor(command, 7000); found {
			t.Errorf("%s: %s became %s", why, command, inline(handler))
		}
		schedule := watchSchedule(2, 1, 0, record.ExecRun{WallMs: 5, CPUMs: 3})
		schedule.Command = command
		schedule.Spec.Port = 7000
		fix := evaluateExecProbes(watchSnapshot(record.ExecProbes{Done: true, WatchedS: 35, Schedules: []record.ExecSchedule{schedule}}))[0].Fix
		if strings.Contains(fix, "port:") || !strings.Contains(fix, "periodSeconds: 30") {
			t.Errorf("%s: the watch advises: %s", why, fix)
		}
	}
}

func FuzzHandlerFor(f *testing.F) {
	f.Add("sh -c 'curl -fk https://localhost:7000/a || exit 1'")
	f.Add("grpc_health_probe -addr :7000 -service a")
	f.Fuzz(func(t *testing.T, command string) {
		if handler, found := execprobe.HandlerFor(command, 7000); found && (handler.Port != 7000 || strings.Contains(inline(handler), "\n")) {
			t.Errorf("for %q: %s", command, inline(handler))
		}
	})
}
