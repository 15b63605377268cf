package probes

import (
	"encoding/json"
	"os"

	"podtriage/probes/record"
)

// toldByPlugin reads what the kubectl plugin passed in the environment. It is nil if the plugin did not start this run.
func toldByPlugin() *record.Plugin {
	var plugin record.Plugin
	if json.Unmarshal([]byte(os.Getenv(record.PluginVariable)), &plugin) != nil {
		return nil
	}
	return &plugin
}
