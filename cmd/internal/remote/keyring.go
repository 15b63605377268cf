package remote

import (
	"slices"
	"sync"

	"podtriage/checks/report"
	"podtriage/internal/safetext"
)

// sealKey lives as long as the plugin's process, and is never written anywhere.
var sealKey = sync.OnceValue(safetext.NewSealKey)

// keyring holds the checksums of each pod's secrets, with which its log and events are masked.
type keyring struct {
	mu    sync.Mutex
	byPod map[string]safetext.Secrets // by UID
}

// takeFrom moves the sealed checksums out of a report.
func (k *keyring) takeFrom(rep *report.Report, podUID string) {
	secrets, _ := sealKey().Open(rep.Measurements.SealedSecrets) // a run that found no secret seals nothing
	rep.Measurements.SealedSecrets = ""
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.byPod == nil {
		k.byPod = map[string]safetext.Secrets{}
	}
	k.byPod[podUID] = slices.Concat(k.byPod[podUID], secrets)
}

func (k *keyring) of(podUID string) safetext.Secrets {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.byPod[podUID]
}
