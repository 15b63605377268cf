package probes

import (
	"os"

	"podtriage/internal/safetext"
	"podtriage/probes/internal/run"
	"podtriage/probes/internal/shared/environments"
)

// sealSecrets encrypts the checksums of the app's secrets for the plugin, which masks the app's log with them.
// It is empty unless the plugin sent a key and the app has secrets.
func sealSecrets(in *run.Inputs) string {
	key := os.Getenv(safetext.SealKeyVariable)
	if key == "" || in.App == nil {
		return ""
	}
	secrets := environments.Secrets(in)
	if len(secrets) == 0 {
		return ""
	}
	sealed, _ := secrets.Seal(key) // with a bad key, the plugin masks the log without knowing these values
	return sealed
}
