//go:build linux

package testlab

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// An apiClient serves polls and bulk work, where a kubectl for each request
// would take the CPU from the pods under test.
type apiClient struct {
	client        *http.Client
	server, token string
}

func newAPIClient(t testing.TB, node *Namespace, kubeconfig []byte) apiClient {
	t.Helper()
	var config struct {
		Clusters []struct {
			Cluster struct {
				Server    string
				Authority string `yaml:"certificate-authority"`
			}
		}
		Users []struct{ User struct{ Token string } }
	}
	must(t, yaml.Unmarshal(kubeconfig, &config))
	cluster := config.Clusters[0].Cluster
	certificate, err := os.ReadFile(cluster.Authority)
	must(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate)

	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true, DialContext: node.dial}
	t.Cleanup(transport.CloseIdleConnections)
	return apiClient{&http.Client{Transport: transport, Timeout: patience}, cluster.Server, config.Users[0].User.Token}
}

func (ns *Namespace) dial(ctx context.Context, network, address string) (conn net.Conn, err error) {
	err = awaitSpareThread(func() (err error) {
		if err = ns.enter(); err == nil {
			conn, err = new(net.Dialer).DialContext(ctx, network, address)
		}
		return err
	})
	return conn, err
}

func (a apiClient) call(method, path, body string) ([]byte, error) {
	request, err := http.NewRequest(method, a.server+"/api/v1"+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+a.token)
	request.Header.Set("Content-Type", "application/json")
	response, err := a.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s: %s: %s", method, path, response.Status, reply)
	}
	return reply, err
}

func (a apiClient) post(path, object string) error {
	_, err := a.call(http.MethodPost, path, object)
	return err
}

func (a apiClient) get(path string, into any) error {
	reply, err := a.call(http.MethodGet, path, "")
	if err != nil {
		return err
	}
	return json.Unmarshal(reply, into)
}
