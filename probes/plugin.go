package probes

import (
	"encoding/json"
	"os"

	"podtriage/probes/record"
)

// toldByPlugin is nil unless the plugin made this run.
func toldByPlugin() *record.Plugin {
	var plugin record.Plugin
	if json.Unmarshal([]byte(os.Getenv(record.PluginVariable)), &plugin) != nil {
		return nil
	}
	return &plugin
}
