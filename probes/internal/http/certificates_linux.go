package http

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"io"
	"os"
	"slices"
	"syscall"
	"time"

	"podtriage/probes/internal/kernel/procfs"
	"podtriage/probes/record"
)

const (
	// These keep the saved report small.
	maxCertificates, maxCertificateNames = 4, 5
	// maxChain bounds the signatures that a server can make us check.
	maxChain = 8
	// maxBundleBytes is several times a distribution's bundle of roots.
	maxBundleBytes = 1 << 20
)

// noteCertificate records each distinct certificate, as the servers behind one name may not all have been renewed.
func (p *replay) noteCertificate(sent []*x509.Certificate) {
	leaf := sent[0]
	issuers, trusted := issuersInUse(sent[:min(len(sent), maxChain)], p.roots(), time.Now())
	certificate := record.HTTPCertificate{
		NotBefore: leaf.NotBefore, NotAfter: leaf.NotAfter, CoversHost: leaf.VerifyHostname(p.url.Hostname()) == nil,
		Untrusted: !trusted, Issuers: issuers,
	}
	names := slices.Clone(leaf.DNSNames)
	for _, address := range leaf.IPAddresses {
		names = append(names, address.String())
	}
	for _, name := range names[:min(len(names), maxCertificateNames)] {
		certificate.Names = append(certificate.Names, safeText(name))
	}
	known := slices.ContainsFunc(p.Certificates, func(c record.HTTPCertificate) bool {
		sameEnd := func(a, b record.HTTPIssuer) bool { return a.NotAfter.Equal(b.NotAfter) }
		sameIssuers := slices.EqualFunc(c.Issuers, certificate.Issuers, sameEnd)
		return c.NotAfter.Equal(certificate.NotAfter) && c.CoversHost == certificate.CoversHost && sameIssuers
	})
	if !known && len(p.Certificates) < maxCertificates {
		p.Certificates = append(p.Certificates, certificate)
	}
}

// issuersInUse picks, from the certificates that the server sent, those that a client would verify. Servers often send
// more: an old copy of an intermediate, or a root that an older root has signed for the sake of old clients.
func issuersInUse(sent []*x509.Certificate, roots *x509.CertPool, now time.Time) (issuers []record.HTTPIssuer, trusted bool) {
	path, trusted := trustedPath(sent, roots, now)
	if !trusted {
		path = pathAmong(sent, now)
	}
	for i, c := range path {
		issuers = append(issuers, record.HTTPIssuer{
			Name: safeText(cmp.Or(c.Subject.CommonName, c.Subject.String())), NotBefore: c.NotBefore, NotAfter: c.NotAfter,
			MayBeUnused: i > 0 || bytes.Equal(c.RawIssuer, c.RawSubject),
		})
	}
	return issuers, trusted
}

func validAt(c *x509.Certificate, now time.Time) bool {
	return !now.Before(c.NotBefore) && !now.After(c.NotAfter)
}

// pathAmong follows the signatures up from the first certificate. Of two that fit, it takes a valid one, as clients do.
func pathAmong(sent []*x509.Certificate, now time.Time) (path []*x509.Certificate) {
	left := slices.Clone(sent[1:])
	slices.SortStableFunc(left, func(a, b *x509.Certificate) int { return b.NotAfter.Compare(a.NotAfter) })
	for child := sent[0]; !bytes.Equal(child.RawIssuer, child.RawSubject); {
		signed := func(parent *x509.Certificate) bool {
			return bytes.Equal(child.RawIssuer, parent.RawSubject) && child.CheckSignatureFrom(parent) == nil
		}
		at := slices.IndexFunc(left, func(c *x509.Certificate) bool { return validAt(c, now) && signed(c) })
		if at < 0 {
			at = slices.IndexFunc(left, signed)
		}
		if at < 0 {
			break
		}
		child = left[at]
		path = append(path, child)
		left = slices.Delete(left, at, at+1)
	}
	return path
}

// trustedPath gives the intermediates of the shortest valid path to one of roots.
func trustedPath(sent []*x509.Certificate, roots *x509.CertPool, now time.Time) ([]*x509.Certificate, bool) {
	intermediates := x509.NewCertPool()
	for _, c := range sent[1:] {
		intermediates.AddCert(c)
	}
	chains, err := sent[0].Verify(x509.VerifyOptions{Roots: roots, Intermediates: intermediates, CurrentTime: now})
	if err != nil {
		return nil, false
	}
	shortest := slices.MinFunc(chains, func(a, b []*x509.Certificate) int { return len(a) - len(b) })
	return shortest[1:max(len(shortest)-1, 1)], true
}

// trustStore reads the roots of the app's image or, with no access to it, our own. It is empty if there are none.
func trustStore(app *record.App) *x509.CertPool {
	root := ""
	if app != nil && app.Readable {
		root = procfs.Default.Process(app.PID).Path("root")
	}
	pool := x509.NewCertPool()
	for _, bundle := range []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem"} {
		if file, err := os.OpenFile(root+bundle, os.O_RDONLY|syscall.O_NONBLOCK, 0); err == nil {
			text, _ := io.ReadAll(io.LimitReader(file, maxBundleBytes)) // after a read error, use the roots read so far
			file.Close()
			pool.AppendCertsFromPEM(text)
		}
	}
	return pool
}
