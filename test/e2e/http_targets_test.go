//go:build linux

package e2e

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"podtriage/checks/report"
	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

func TestHTTPReplaysGRPCProbes(t *testing.T) {
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	ns := testlab.NewNamespace(t)
	awaitSickApp(t, testlab.Start(t, sickApp(t, ns, "-serve", ":8080", "-grpc", ":9000,:9001")))
	probes := map[string]string{
		"serving":  "timeoutSeconds: 8, grpc: {port: 9000}",
		"down":     "timeoutSeconds: 8, grpc: {port: 9000, service: down}",
		"misspelt": "timeoutSeconds: 8, grpc: {port: 9000, service: oders}",
		"stuck":    "grpc: {port: 9001, service: stuck}",
		"http":     "timeoutSeconds: 8, grpc: {port: 8080}",
		"closed":   "timeoutSeconds: 8, grpc: {port: 9}",
	}
	rep, _ := httpReplay(t, ns, httpPodFile("127.0.0.1", probes))
	httpWantText(t, rep.Want(t, "http.probe", "serving/readiness", report.OK), "SERVING in")
	for name, text := range map[string]string{
		"down": "NOT_SERVING", "misspelt": "NOT_FOUND: unknown service", "stuck": "still waiting for the answer",
		"http": "speaks gRPC without TLS", "closed": "connection refused",
	} {
		httpWantText(t, rep.Want(t, "http.probe", name+"/readiness", report.Critical), text)
	}
}

// serveCertificate starts a server with a self-signed certificate, and gives its port and the certificate as PEM.
func serveCertificate(t *testing.T, name string, age, left time.Duration) (port, certificate string) {
	t.Helper()
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), DNSNames: []string{name}, NotBefore: time.Now().Add(-age), NotAfter: time.Now().Add(left)}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{signed}, PrivateKey: private}}}
	server.StartTLS()
	t.Cleanup(server.Close)
	port = server.URL[strings.LastIndexByte(server.URL, ':')+1:]
	return port, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}))
}

func TestHTTPCertificatesOfURLs(t *testing.T) {
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	const day, untrusted, roots = 24 * time.Hour, "leads to no root", "/etc/ssl/certs/ca-certificates.crt"
	_, err := os.Stat(roots)
	testlab.Need(t, err == nil, "needs %s, to stand in for", roots)
	for _, c := range []struct {
		name      string
		age, left time.Duration
		status    report.Status
		text      string
	}{
		{"api.test", 30 * day, 60*day + time.Hour, report.OK, "60 days left"},
		{"api.test", 30 * day, 60 * day, report.Info, untrusted},
		{"api.test", 8 * time.Hour, 16 * time.Hour, report.Info, "short-lived"},
		{"api.test", 85 * day, 5*day + time.Hour, report.Warning, "expires in 5 days"},
		{"api.test", 93 * day, -3*day - time.Hour, report.Critical, "expired 3 days ago"},
		{"api.test", -day, 90 * day, report.Critical, "is not valid for another"},
		{"shop.test", 30 * day, 60 * day, report.Critical, "another name than api.test"},
	} {
		port, trusted := serveCertificate(t, c.name, c.age, c.left)
		if c.text == untrusted {
			_, trusted = serveCertificate(t, "other.test", c.age, c.left)
		}
		url := "https://api.test:" + port + "/"
		probe := fmt.Sprintf("timeoutSeconds: 30, httpGet: {scheme: HTTPS, port: %s}", port)
		rep := verdict.Parse(t, testlab.Run(t, testlab.Command{
			Args:  []string{"http", url, "--pod-file", "-", "-t", "30s", "-o", "json"},
			Stdin: httpPodFile("127.0.0.1", map[string]string{"app": probe}),
			Files: map[string]string{"/etc/hosts": "127.0.0.1 api.test\n", roots: trusted},
		}).Stdout)
		httpWantText(t, rep.Want(t, "http.certificate", url, c.status), c.text)
		rep.Want(t, "http.probe", "app/readiness", report.OK)
		if judged := rep.All("http.certificate"); len(judged) != 1 {
			t.Errorf("a probe verifies nothing, but:\n%s", rep)
		}
		if c.status.AtLeast(report.Warning) {
			rep.WantDiagnosis(t, "certificate", url)
		}
	}
}

func TestHTTPExpiredIntermediate(t *testing.T) {
	testlab.Parallel(t)
	public, key, _ := ed25519.GenerateKey(nil)
	now := time.Now()
	root := &x509.Certificate{Subject: pkix.Name{CommonName: "root"}}
	middle := &x509.Certificate{
		Subject: pkix.Name{CommonName: "middle"}, IsCA: true, BasicConstraintsValid: true,
		NotBefore: now.AddDate(-1, 0, 0), NotAfter: now.Add(-73 * time.Hour),
	}
	leaf := &x509.Certificate{IPAddresses: []net.IP{{127, 0, 0, 1}}, NotBefore: middle.NotBefore, NotAfter: now.AddDate(1, 0, 0)}
	chain := tls.Certificate{PrivateKey: key}
	for _, pair := range [][2]*x509.Certificate{{leaf, middle}, {middle, root}} {
		signed, err := x509.CreateCertificate(rand.Reader, pair[0], pair[1], public, key)
		if err != nil {
			t.Fatal(err)
		}
		chain.Certificate = append(chain.Certificate, signed)
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{chain}}
	server.StartTLS()
	defer server.Close()

	url := server.URL + "/"
	rep := verdict.Parse(t, testlab.Run(t, testlab.Command{Args: []string{"http", url, "-t", "30s", "-o", "json"}}).Stdout)
	httpWantText(t, rep.Want(t, "http.certificate", url, report.Critical), `issuer "middle", in the chain of `+url+", expired 3 days ago")
	rep.WantDiagnosis(t, "certificate", url)
}

func TestHTTPCountFindsARareFailure(t *testing.T) {
	testlab.Parallel(t)
	var requests atomic.Int32
	flaky := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1)%5 == 0 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer flaky.Close()
	healthy := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer healthy.Close()

	const count = 220 // more than a report keeps
	rep, res := httpReplay(t, nil, "", flaky.URL, healthy.URL, "-c", fmt.Sprint(count), "-t", "30s")
	rep.Want(t, "http.probe", healthy.URL, report.OK)
	rep.Want(t, "http.probe", flaky.URL, report.Warning)
	rep.WantFigure(t, "http.probe", flaky.URL, "attempts", count)
	rep.WantFigure(t, "http.probe", flaky.URL, "failed", count/5)
	rep.WantDiagnosis(t, "failing-dependency", flaky.URL)
	if requests.Load() != count || strings.Contains(res.Stdout, "kubelet") {
		t.Errorf("the server got %d requests, and the kubelet has no part in them:\n%s", requests.Load(), rep)
	}
}

func TestHTTPDurationLiftsNoCap(t *testing.T) {
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	const public = "203.0.113.9" // an address of this namespace alone
	ns := testlab.NewNamespace(t)
	ns.Exec(t, "ip", "address", "add", public+"/32", "dev", "lo")
	awaitSickApp(t, testlab.Start(t, sickApp(t, ns, "-serve", ":8000")))
	const capped, free = "http://" + public + ":8000/", "http://127.0.0.1:8000/"
	// Ten runs share the cap of 50, and this one has two URLs.
	rep, _ := httpReplay(t, ns, "", capped, free, "-d", "4s", "--rate", "200", "--share", "10", "-t", "30s")
	httpWantText(t, rep.Get(t, "http.probe", capped), "safety cap")
	if sent := rep.Get(t, "http.probe", capped).Figures["attempts"]; sent > 2 {
		t.Errorf("%v requests to a public address", sent)
	}
	if sent := rep.Get(t, "http.probe", free).Figures["attempts"]; sent <= 3 {
		t.Errorf("only %v requests in 4 s", sent)
	}
}
