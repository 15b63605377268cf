package http

import (
	"testing"
)

func TestManifestStandsOnlyForItsOwnPods(t *testing.T) {
	for pod, want := range map[string]bool{
		"web": true, "web-0": true, "web-x2k4p": true, "web-7d9c5b6f4-x2k4p": true,
		"web-admin-x2k4p": false, "web-db-7d9c5b6f4-x2k4p": false, "webhook": false, "api": false,
	} {
		if got := isNamedAfter(pod, "web"); got != want {
			t.Errorf("%s is named after web: %v, want %v", pod, got, want)
		}
	}
}
