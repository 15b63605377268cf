package run

import (
	"strings"
	"testing"

	"podtriage/internal/safetext"
)

func TestParseTarget(t *testing.T) {
	type endpoint struct {
		host string
		port uint16
	}
	for text, want := range map[string]endpoint{
		"db.example.com:5432":       {"db.example.com", 5432},
		"db.example.com.:5432":      {"db.example.com.", 5432},
		"[::1]:80":                  {"::1", 80},
		"http://web/healthz":        {"web", 80},
		"HTTPS://[fd00::1]/":        {"fd00::1", 443},
		"https://u:p@10.0.0.1:8443": {"10.0.0.1", 8443},
	} {
		if got, err := ParseTarget(text); err != nil || (endpoint{got.Host, got.Port}) != want {
			t.Errorf("parseTarget(%q) = %+v, %v; want %v", text, got, err, want)
		}
	}
}

func TestBadTargetsNameTheCauseAndNoSecret(t *testing.T) {
	for text, want := range map[string]string{
		"db.example.com":                 "no port",
		":80":                            "no host",
		"db:0":                           "1 to 65535",
		"db:65536":                       "1 to 65535",
		"db:http":                        "1 to 65535",
		"::1:80":                         "too many colons",
		"10.0.0.256:80":                  "not a valid IP address",
		"a b:80":                         "not a valid host name",
		"postgres://app:hunter2@db:5432": "not http or https",
		"http://app:hunter2@db:port/":    "not a valid URL",
		"app:hunter2@db:5432":            "too many colons",
	} {
		_, err := ParseTarget(text)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("parseTarget(%q): %v; want %q", text, err, want)
		}
	}
}

func FuzzParseTarget(f *testing.F) {
	for _, seed := range []string{"db:5432", "[fe80::1%eth0]:80", "https://u:p@h/?token=x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := ParseTarget(text)
		if err == nil && (got.Port == 0 || got.Host == "" || safetext.Escape(got.Label) != got.Label) {
			t.Errorf("parseTarget(%q) = %+v", text, got)
		}
	})
}
