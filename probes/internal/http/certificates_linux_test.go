package http

import (
	"crypto/ed25519"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"math/big"
	"strings"
	"testing"
	"time"
)

// certify signs a certificate that ends in so many days. Each name has one key.
func certify(t *testing.T, name, issuer string, daysLeft int) *x509.Certificate {
	t.Helper()
	keyOf := func(name string) ed25519.PrivateKey { return ed25519.NewKeyFromSeed(fmt.Appendf(nil, "%32s", name)) }
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: name}, IsCA: name != "leaf", BasicConstraintsValid: true,
		NotBefore: time.Now().AddDate(-1, 0, 0), NotAfter: time.Now().AddDate(0, 0, daysLeft),
	}
	signed, err := x509.CreateCertificate(nil, template, &x509.Certificate{Subject: pkix.Name{CommonName: issuer}},
		keyOf(name).Public(), keyOf(issuer))
	if err != nil {
		t.Fatal(err)
	}
	certificate, _ := x509.ParseCertificate(signed)
	return certificate
}

func TestOnlyIssuersThatAClientGoesThroughCount(t *testing.T) {
	leaf, root := certify(t, "leaf", "middle", 60), certify(t, "root", "root", 900)
	middle, oldMiddle := certify(t, "middle", "root", 300), certify(t, "middle", "root", -5)
	crossSigned, stranger := certify(t, "root", "old root", -5), certify(t, "stranger", "root", -5)
	trusting := x509.NewCertPool()
	trusting.AddCert(root)
	for name, c := range map[string]struct {
		sent  []*x509.Certificate
		roots *x509.CertPool
		want  string
	}{
		"sound":                        {[]*x509.Certificate{leaf, root, middle}, trusting, "middle (trusted)"},
		"a missing intermediate":       {[]*x509.Certificate{leaf}, trusting, ""},
		"expired intermediate":         {[]*x509.Certificate{leaf, oldMiddle}, trusting, "middle(expired)"},
		"an old copy beside the new":   {[]*x509.Certificate{leaf, oldMiddle, middle}, x509.NewCertPool(), "middle"},
		"one that signed nothing":      {[]*x509.Certificate{leaf, stranger, middle}, x509.NewCertPool(), "middle"},
		"a trusted root, cross-signed": {[]*x509.Certificate{leaf, middle, crossSigned}, trusting, "middle (trusted)"},
		"expired above the first":      {[]*x509.Certificate{leaf, middle, crossSigned}, x509.NewCertPool(), "middle root(expired)?"},
	} {
		var got []string
		issuers, trusted := issuersInUse(c.sent, c.roots, time.Now())
		for _, issuer := range issuers {
			if issuer.NotAfter.Before(time.Now()) {
				issuer.Name += "(expired)"
			}
			if issuer.MayBeUnused {
				issuer.Name += "?"
			}
			got = append(got, issuer.Name)
		}
		if trusted {
			got = append(got, "(trusted)")
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
