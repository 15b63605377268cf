package sidecars

import "testing"

func TestNames(t *testing.T) {
	for name, want := range map[string]struct{ known, likely bool }{
		"istio-proxy":    {true, true},
		"envoy":          {true, true},
		"redis-exporter": {true, true},
		"pilot-agent":    {false, true},
		"node_exporter":  {false, true},
		"api-proxy":      {false, true},
		"proxy-manager":  {false, false},
		"web":            {false, false},
		"":               {false, false},
	} {
		if Known(name) != want.known || Likely(name) != want.likely {
			t.Errorf("%q: known %v and likely %v, want %+v", name, Known(name), Likely(name), want)
		}
	}
}
