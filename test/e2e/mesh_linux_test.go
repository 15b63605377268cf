package e2e

import (
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"podtriage/checks/report"
	"podtriage/internal/dnsstage"
	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

const (
	meshUpstream = testlab.ServerIP + ":7000"
	meshAPIName  = "kubernetes.default.svc.cluster.local"

	// The proxy is nginx under Istio's user and ports. The app is nginx too, and asks the upstream.
	meshProxy = `server { listen 15001; location / { proxy_pass http://$http_host; } }
		server { listen 15006; location / { proxy_pass http://127.0.0.1:8080; } }`
	meshApp   = `server { listen 8080; location / { proxy_pass http://` + meshUpstream + `; } }`
	meshRules = `table ip mesh {
		chain out {
			type nat hook output priority -100
			meta skuid 1337 return
			oif lo return
			udp dport 53 redirect to :15053
			meta l4proto tcp counter redirect to :15001
		}
		chain in {
			type nat hook prerouting priority -100
			meta l4proto tcp redirect to :15006
		}
	}`
)

func nginxCommand(t *testing.T, ns *testlab.Namespace, user *testlab.User, servers string) testlab.Command {
	t.Helper()
	dir := testlab.OpenTempDir(t)
	config := "daemon off; master_process off; pid nginx.pid; events {}\nhttp { access_log off; client_body_temp_path a;" +
		"fastcgi_temp_path b; proxy_temp_path c; scgi_temp_path d; uwsgi_temp_path e;\n" + servers + "}"
	if err := os.WriteFile(filepath.Join(dir, "nginx.conf"), []byte(config), 0o644); err != nil {
		t.Fatal(err)
	}
	return testlab.Command{
		Program: testlab.NeedTool(t, "nginx"), Args: []string{"-e", "stderr", "-p", dir, "-c", "nginx.conf"}, Dir: dir, Net: ns, User: user,
	}
}

// meshedPod has users whose every request takes the upstream so long.
func meshedPod(t *testing.T, upstreamTakes time.Duration) *testlab.HealthyPod {
	t.Helper()
	testlab.NeedRoot(t)
	pod := testlab.NewVacantPod(t)
	lab := pod.Network
	testlab.ServeHTTP(t, lab.Server.Listen(t, meshUpstream), func(http.ResponseWriter, *http.Request) { time.Sleep(upstreamTakes) })
	agent, _ := lab.Client.ListenPacket(t, "127.0.0.1:15053").(*net.UDPConn)
	t.Cleanup(dnsstage.Serve(agent, nil, dnsstage.Zone(meshAPIName+".")).Close)
	lab.Client.SetResolvConf("search shop.svc.cluster.local svc.cluster.local\nnameserver " + testlab.ServerIP + "\n")
	lab.Client.Nft(t, meshRules)
	lab.Router.Filter(t, "forward", `udp dport 53 counter comment "queries"`)
	testlab.Start(t, nginxCommand(t, lab.Client, &testlab.User{UID: 1337, GID: 1337}, meshProxy))
	pod.Pod = testlab.NewPod(t, nginxCommand(t, lab.Client, &testlab.User{UID: 1000, GID: 1000}, meshApp))

	users := &http.Client{Transport: &http.Transport{DialContext: lab.Router.Dial}}
	served := func() bool {
		answer, err := users.Get("http://" + testlab.ClientIP + ":8080/")
		return err == nil && answer.Body.Close() == nil && answer.StatusCode == http.StatusOK
	}
	testlab.Eventually(t, "an answer through both proxies", served)
	go func() {
		for t.Context().Err() == nil {
			go served()
			time.Sleep(250 * time.Millisecond)
		}
	}()
	return pod
}

func wantParty(t *testing.T, result report.Result, want report.Party) {
	t.Helper()
	if result.Party != want {
		t.Errorf("%s %s is about %q, want %q", result.ID, result.Subject, result.Party, want)
	}
}

func TestBehindAMeshProxy(t *testing.T) {
	isolatedCases(t, map[string]func(*testing.T){
		"healthy": func(t *testing.T) {
			pod := meshedPod(t, 0)
			got := verdict.Parse(t, testlab.Run(t, pod.Debug("-o", "json")).Stdout)
			got.WantNoAlarm(t, machineChecks...)
			if n := pod.Network.Router.Counter(t, "queries"); n != 0 {
				t.Fatalf("%d queries left the pod", n)
			}
			wantParty(t, got.Want(t, "dns.loss", meshAPIName, report.Unknown), report.PartyProxy)
			wantParty(t, got.Want(t, "connect.syn-loss", testlab.ServerIP+":443", report.Unknown), report.PartyProxy)
			wantParty(t, got.Get(t, "app.requests", "0.0.0.0:15006"), report.PartyProxy)
			wantParty(t, got.Get(t, "app.requests", "0.0.0.0:8080"), report.PartyApp)
		},
		"slow upstream": func(t *testing.T) {
			pod := meshedPod(t, 2500*time.Millisecond)
			got := verdict.Parse(t, testlab.Run(t, pod.Debug("app", "-o", "json")).Stdout)
			slow := got.Want(t, "app.dependency", meshUpstream, report.Warning, report.Critical)
			if slow.Cause != report.CauseSlowDependency {
				t.Errorf("the cause is %s", slow.Cause)
			}
			wantParty(t, slow, report.PartyBoth)
			connectWantText(t, slow, "The proxy waits too")
		},
	})
}

// machineChecks judge the cgroup and the CPU, which a stand-in pod shares with all other tests.
var machineChecks = []string{"app.cpu-throttling", "app.memory", "exec.shell"}
