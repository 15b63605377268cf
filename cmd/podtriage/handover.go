package main

import (
	"encoding/json"
	"fmt"
	"os"

	"podtriage/checks/report"
	"podtriage/cmd/internal/cli"
	"podtriage/cmd/internal/reportfile"
)

// handOver writes the report into the container's log for the plugin, which prints and saves it on the user's machine.
// The log and the terminal are one stream, so the JSON is written as hidden text on the alternate screen. It returns
// false if the plugin did not ask for that.
func handOver(rep report.Report) bool {
	if !underPlugin() {
		return false
	}
	const hide, show = "\x1b[?1049h\x1b[8m", "\x1b[0m\x1b[2J\x1b[?1049l"
	document, err := json.Marshal(rep)
	if err == nil {
		_, err = fmt.Printf("%s\n%s\n%s", hide, document, show)
	}
	return err == nil
}

func underPlugin() bool { return os.Getenv(cli.HandOverVariable) != "" }

// saveThroughPlugin gives the TUI's save action under the plugin. It writes a hidden request into the log, which the
// plugin follows.
func saveThroughPlugin() func(name string, rep report.Report) error {
	saves := 0
	return func(name string, rep report.Report) error {
		if err := reportfile.CheckPlainName(name); err != nil {
			return err
		}
		saves++
		line, err := json.Marshal(reportfile.SaveRequest{Number: saves, Name: name, Report: rep})
		if err == nil {
			_, err = fmt.Printf("\x1b[8m\r\n%s\r\n\x1b[0m", line)
		}
		return err
	}
}
