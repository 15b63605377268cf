package incidents

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"slices"

	"podtriage/test/testlab"
)

// serveTLS makes a program serve TLS, with the file of writeCertificate.
const serveTLS = "export TLS=tls.pem"

// startSecureAPI uses Node.js, which like most servers sends its session tickets after the handshake.
func startSecureAPI(s *scene) {
	testlab.Start(s.t, testlab.Command{
		Program: testlab.NeedTool(s.t, "node"), Args: []string{"server.js"}, Dir: s.dir, Net: s.Network.Server,
		Env: []string{"TLS=tls.pem", "PORT=7005", "PEER=" + testlab.ServerIP},
	})
	testlab.Eventually(s.t, "the secure API to listen", func() bool {
		return s.Network.Server.Exec(s.t, "ss", "-Htln", "src", ":7005") != ""
	})
}

func (s *scene) writeCertificate() {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	s.must(err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	s.must(err)
	certificate, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, public, private)
	s.must(err)
	both := slices.Concat(
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
	)
	s.must(os.WriteFile(filepath.Join(s.dir, "tls.pem"), both, 0o644))
}

type dialer func(ctx context.Context, network, address string) (net.Conn, error)

func overTLS(dial dialer) dialer {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return tls.Client(conn, &tls.Config{InsecureSkipVerify: true}), nil
	}
}
