package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"testing"

	"podtriage/cmd/internal/fleet"
	"podtriage/cmd/internal/render"
	"podtriage/cmd/internal/reportfile"
)

// benchLog is a real default run's, in a pod of a fleet that lost SYNs.
func benchLog(b *testing.B) []byte {
	b.Helper()
	var log bytes.Buffer
	report, err := os.ReadFile("testdata/report.json")
	if err == nil {
		err = json.Indent(&log, report, "", "  ")
	}
	if err != nil {
		b.Fatal(err)
	}
	return log.Bytes()
}

// BenchmarkMerge1000Reports goes from the pods' logs to the fleet's output. As in a real
// fleet, the logs are parsed side by side.
func BenchmarkMerge1000Reports(b *testing.B) {
	log := benchLog(b)
	for _, format := range []render.Format{render.FormatText, render.FormatJSON} {
		b.Run(string(format), func(b *testing.B) {
			for b.Loop() {
				d := fleet.Document{Kind: "pod", Members: make([]fleet.Member, 1000)}
				inParallel(defaultParallel, len(d.Members), func(i int) {
					report, err := reportfile.Parse(log)
					if err != nil {
						b.Error(err)
					}
					d.Members[i] = fleet.Member{Name: fmt.Sprint("web-", i), Node: fmt.Sprint("node-", i%50), IP: "10.244.0.7", Report: &report}
				})
				if err := render.Fleet(io.Discard, format, fleet.Merge(d), render.Style{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkParseLog(b *testing.B) {
	log := benchLog(b)
	for b.Loop() {
		if _, err := reportfile.Parse(log); err != nil {
			b.Fatal(err)
		}
	}
}
