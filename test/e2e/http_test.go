//go:build linux

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"podtriage/checks/report"
	"podtriage/internal/dnsstage"
	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

// httpPodFile is a pod with one readiness probe for each container.
func httpPodFile(podIP string, probes map[string]string) string {
	var file strings.Builder
	fmt.Fprintf(&file, "kind: Pod\nmetadata: {name: shop, namespace: prod}\nstatus: {podIP: %q}\nspec:\n  containers:\n", podIP)
	for name, probe := range probes {
		fmt.Fprintf(&file, "  - {name: %s, ports: [{name: web, containerPort: 8080}], readinessProbe: {%s}}\n", name, probe)
	}
	return file.String()
}

func httpReplay(t *testing.T, ns *testlab.Namespace, podFile string, args ...string) (verdict.Report, testlab.Result) {
	t.Helper()
	if podFile != "" {
		args = append(args, "--pod-file", "-")
	}
	res := testlab.Run(t, testlab.Command{Net: ns, Stdin: podFile, Args: append([]string{"http", "-o", "json"}, args...)})
	return verdict.Parse(t, res.Stdout), res
}

func httpWantText(t *testing.T, result report.Result, want string) {
	t.Helper()
	if text := result.Summary + "\n" + strings.Join(result.Evidence, "\n") + "\n" + result.Fix; !strings.Contains(text, want) {
		t.Errorf("%s %s lacks %q:\n%s", result.ID, result.Subject, want, text)
	}
}

func TestHTTPProbesGetTheKubeletsVerdict(t *testing.T) {
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	lab := testlab.NewNetwork(t)
	awaitSickApp(t, testlab.Start(t, sickApp(t, lab.Client, "-serve", ":8080,:8081,127.0.0.1:8082")))
	lab.Router.Filter(t, "prerouting", `meta l4proto { tcp, udp } counter comment "left"`)
	get := func(fields string) string { return "timeoutSeconds: 8, httpGet: {port: web, " + fields + "}" }
	type row struct {
		probe  string
		status report.Status
		text   string
	}
	table := map[string]row{
		"ok":          {get("path: /"), report.OK, "status 200"},
		"no-slash":    {get("path: status/204"), report.OK, "status 204"},
		"failing":     {get("path: /status/500"), report.Critical, "the database pool is exhausted"},
		"same-host":   {get(`path: "/redirect?to=http://` + testlab.ClientIP + `:8081/status/503"`), report.Critical, "status 503"},
		"other-host":  {get(`path: "/redirect?to=http://` + testlab.ServerIP + `/"`), report.Warning, "pass this with a warning"},
		"nine-hops":   {get("path: /hops/9"), report.OK, "after 9 redirects"},
		"ten-hops":    {get("path: /hops/10"), report.Critical, "stopped after 10 redirects"},
		"endless":     {get("path: /endless"), report.OK, "status 200"},
		"broken":      {get("path: /broken"), report.Warning, "discard"},
		"headers":     {get("path: /headers, httpHeaders: [{name: host, value: shop.example.com}, {name: x-check, value: 'yes'}]"), report.OK, "status 200"},
		"not-tls":     {get("path: /, scheme: HTTPS"), report.Critical, "use the scheme HTTP"},
		"url-as-path": {get(`path: "http://` + testlab.ServerIP + `/status/204"`), report.OK, "status 204"},
		"own-host":    {get("path: /, host: " + testlab.ClientIP), report.OK, "status 200"},
		"far-host":    {get("path: /, host: " + testlab.ServerIP), report.Unknown, "leads out of the pod"},
		"named-host":  {get("path: /, host: db.example.com"), report.Unknown, "leads out of the pod"},
		"node-host":   {get("path: /, host: localhost"), report.Warning, "goes to the node"},
		"bad-port":    {"httpGet: {port: nope}", report.Warning, `no port "nope"`},
		"slow":        {"httpGet: {port: 8081, path: /slow/1200ms}", report.Critical, "timeout"},
		"loopback":    {"timeoutSeconds: 8, httpGet: {port: 8082}", report.Critical, "loopback only"},
		"tcp":         {"timeoutSeconds: 8, tcpSocket: {port: web}", report.OK, "connected"},
		"tcp-closed":  {"timeoutSeconds: 8, tcpSocket: {port: 9}", report.Critical, "[::]:8080"},
		"tcp-far":     {"tcpSocket: {port: 80, host: " + testlab.ServerIP + "}", report.Unknown, "connect " + testlab.ServerIP + ":80"},
	}
	probes := map[string]string{}
	for name, row := range table {
		probes[name] = row.probe
	}
	rep, res := httpReplay(t, lab.Client, httpPodFile(testlab.ClientIP, probes))
	res.WantExit(t, 1)
	for name, row := range table {
		httpWantText(t, rep.Want(t, "http.probe", name+"/readiness", row.status), row.text)
	}
	if strings.Contains(res.Stdout, "hunter2") || strings.Contains(res.Stdout, `\u001b`) {
		t.Error("the body's password or escape sequence is in the report")
	}
	if left := lab.Router.Counter(t, "left"); left != 0 {
		t.Errorf("%d packets left the pod", left)
	}
}

func TestHTTPPodFileOfAnotherPodSendsNothing(t *testing.T) {
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	lab := testlab.NewNetwork(t)
	for _, ns := range []*testlab.Namespace{lab.Client, lab.Server} {
		awaitSickApp(t, testlab.Start(t, sickApp(t, ns, "-serve", ":8080")))
	}
	lab.Client.Filter(t, "output", `meta l4proto { tcp, udp } counter comment "sent"`)
	for _, podIP := range []string{testlab.ServerIP, ""} {
		rep, res := httpReplay(t, lab.Client, httpPodFile(podIP, map[string]string{"app": "httpGet: {port: web}"}))
		res.WantExit(t, 3)
		httpWantText(t, rep.Want(t, "http.probe", "app/readiness", report.Unknown), "kubectl debug shop -n prod")
	}
	if sent := lab.Client.Counter(t, "sent"); sent != 0 {
		t.Errorf("%d packets were sent", sent)
	}
}

func TestHTTPSURLIsTimedByPhase(t *testing.T) {
	testlab.Parallel(t)
	var requests, overHTTP2 atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ProtoMajor == 2 {
			overHTTP2.Add(1)
		}
		if _, password, _ := r.BasicAuth(); requests.Add(1) == 2 {
			http.Error(w, "nobody has "+password+" or "+r.URL.Query().Get("token"), http.StatusBadGateway)
		}
	}))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()

	url := strings.Replace(server.URL, "//", "//user:planted-one@", 1) + "/?token=planted-two"
	rep, res := httpReplay(t, nil, "", url, "-t", "30s")
	subject := rep.Measurements.Request.Targets[0]
	httpWantText(t, rep.Want(t, "http.probe", subject, report.Warning), "1 of 3 requests to "+subject+" failed: status 502")
	phases := rep.Get(t, "http.phases", subject).Figures
	if phases["connect_ms"] <= 0 || phases["tls_ms"] <= 0 || phases["first_byte_ms"] <= 0 {
		t.Errorf("a phase is missing: %v", phases)
	}
	if requests.Load() != 3 || overHTTP2.Load() != 3 {
		t.Errorf("%d requests, %d of them over HTTP/2; the kubelet offers it, and want 3", requests.Load(), overHTTP2.Load())
	}
	if strings.Contains(res.Stdout+res.Stderr, "planted") {
		t.Errorf("a secret of the URL is in the output:\n%s", res.Stdout)
	}
}

func TestHTTPNamesAreLookedUpAndTimed(t *testing.T) {
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	awaitSickApp(t, testlab.Start(t, sickApp(t, nil, "-serve", ":8000")))
	resolver, err := dnsstage.Start(dnsstage.Zone())
	if err != nil {
		t.Fatal(err)
	}
	defer resolver.Close()
	const known, unknown = "http://localhost:8000/", "http://missing.example.com:8000/"
	res := testlab.Run(t, testlab.Command{
		Args:  []string{"http", known, unknown, "--dns-server", resolver.Addr().String(), "-t", "8s", "-o", "json"},
		Files: map[string]string{"/etc/hosts": "127.0.0.1 localhost\n"},
	})
	rep := verdict.Parse(t, res.Stdout)
	if figures := rep.Want(t, "http.probe", known, report.OK).Figures; figures["dns_ms"] <= 0 {
		t.Errorf("the lookup was not timed: %v", figures)
	}
	httpWantText(t, rep.Want(t, "http.probe", unknown, report.Critical), "podtriage dns missing.example.com")
}

func TestHTTPServerThatNeverAnswers(t *testing.T) {
	testlab.Slow(t)
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	lab := testlab.NewNetwork(t)
	lab.Server.Listen(t, ":8000")
	const url = "http://" + testlab.ServerIP + ":8000/"
	rep, _ := httpReplay(t, lab.Client, "", url)
	httpWantText(t, rep.Want(t, "http.probe", url, report.Critical), "still waiting for the answer")
	rep.Want(t, "http.mtu", url, report.Unknown)
	if phases := rep.Want(t, "http.phases", url, report.Info); phases.Figures["connect_ms"] <= 0 || !strings.Contains(phases.Summary, "waiting for the answer") {
		t.Errorf("the phases of a request that timed out: %+v", phases)
	}
}

func TestHTTPSlowPhasesAreToldApart(t *testing.T) {
	testlab.Slow(t)
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	lab := testlab.NewNetwork(t)
	awaitSickApp(t, testlab.Start(t, sickApp(t, lab.Server, "-serve", ":8000,:8001")))
	lab.Router.Filter(t, "forward", `tcp dport 8001 tcp flags == syn numgen inc mod 100 < 2 drop`)
	const slow, lossy = "http://" + testlab.ServerIP + ":8000/slow/900ms", "http://" + testlab.ServerIP + ":8001/"
	rep, _ := httpReplay(t, lab.Client, "", slow, lossy, "-t", "5s")
	if wait := rep.Want(t, "http.phases", slow, report.Info).Figures["first_byte_ms"]; wait < 800 {
		t.Errorf("first_byte_ms = %v, but the server sleeps 900 ms", wait)
	}
	httpWantText(t, rep.Want(t, "http.phases", lossy, report.Warning), "on connect")
}

func TestHTTPUpgradeThatIsHeldOpen(t *testing.T) {
	testlab.Slow(t)
	testlab.Parallel(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			defer conn.Close()
			_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
			_, _ = io.Copy(io.Discard, conn)
		}
	}))
	defer server.Close()
	rep, _ := httpReplay(t, nil, "", server.URL)
	httpWantText(t, rep.Want(t, "http.probe", server.URL, report.Warning), "status 101")
}

func TestHTTPURLsThatDifferOnlyInASecret(t *testing.T) {
	testlab.Parallel(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("token") != "good" {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	defer server.Close()
	url := server.URL + "/?token="
	rep, _ := httpReplay(t, nil, "", url+"good", url+"bad", url+"good", "-t", "30s")
	rep.Want(t, "http.probe", url+"***", report.OK)
	rep.Want(t, "http.probe", url+"***#2", report.Critical)
	if results := rep.All("http.probe"); len(results) != 2 {
		t.Errorf("%d results for two URLs", len(results))
	}
}

func TestHTTPDependencyThatWantsALogin(t *testing.T) {
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	ns := testlab.NewNamespace(t)
	awaitSickApp(t, testlab.Start(t, sickApp(t, ns, "-serve", ":8000")))
	const url = "http://127.0.0.1:8000/status/"
	rep := verdict.Parse(t, testlab.Run(t, testlab.Command{Net: ns, Args: []string{url + "401", url + "503", "-t", "8s", "-c", "3", "-o", "json"}}).Stdout)
	rep.Want(t, "http.probe", url+"401", report.Info)
	rep.Want(t, "http.probe", url+"503", report.Critical)
	rep.WantDiagnosis(t, "failing-dependency", url+"503")
	rep, _ = httpReplay(t, ns, "", url+"401", "-t", "8s")
	rep.Want(t, "http.probe", url+"401", report.Critical)
	rep.WantDiagnosis(t, "failing-dependency", url+"401")
}

func TestHTTPProbeOfAContainerThatIsStillStarting(t *testing.T) {
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	const probe = "initialDelaySeconds: 3600, httpGet: {port: web}"
	file := httpPodFile("127.0.0.1", map[string]string{"new": probe, "old": probe})
	status := func(name string, age time.Duration) string {
		return fmt.Sprintf("{name: %s, state: {running: {startedAt: %q}}}", name, time.Now().Add(-age).Format(time.RFC3339))
	}
	file = strings.Replace(file, "status: {", "status: {containerStatuses: ["+status("new", time.Minute)+", "+status("old", 2*time.Hour)+"], ", 1)
	rep, _ := httpReplay(t, testlab.NewNamespace(t), file)
	httpWantText(t, rep.Want(t, "http.probe", "new/readiness", report.Info), "still starting")
	rep.Want(t, "http.probe", "old/readiness", report.Critical)
}
