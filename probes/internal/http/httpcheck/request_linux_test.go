package httpcheck

import "testing"

func FuzzProbeURLKeepsTheHost(f *testing.F) {
	for _, path := range []string{"", "healthz?full=1", "//elsewhere/x", "http://elsewhere/x", "@elsewhere", "x://elsewhere", "a:b",
		"%zz", "/a b#c"} {
		f.Add(path)
	}
	f.Fuzz(func(t *testing.T, path string) {
		if u, err := ProbeURL("HTTPS", "fd00::2", 8443, path); err == nil && (u.Host != "[fd00::2]:8443" || u.Scheme != "https") {
			t.Errorf("the path %q leads to %s", path, u)
		}
	})
}
