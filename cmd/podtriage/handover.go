package main

import (
	"encoding/json"
	"fmt"
	"os"

	"podtriage/checks/report"
	"podtriage/cmd/internal/cli"
)

// handOver leaves the report in the container's log for the plugin, which prints and saves it on
// the user's machine. A terminal and the log are one stream, so the JSON is written concealed on
// the alternate screen, of which a terminal keeps nothing. It reports whether it was asked to.
func handOver(rep report.Report) bool {
	if os.Getenv(cli.HandOverVariable) == "" {
		return false
	}
	const hide, show = "\x1b[?1049h\x1b[8m", "\x1b[0m\x1b[2J\x1b[?1049l"
	document, err := json.Marshal(rep)
	if err == nil {
		_, err = fmt.Printf("%s\n%s\n%s", hide, document, show)
	}
	return err == nil
}
