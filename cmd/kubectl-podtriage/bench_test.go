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

// BenchmarkParseLog is the work for each pod as it ends, beside the pods that still run.
func BenchmarkParseLog(b *testing.B) {
	log := benchLog(b)
	for b.Loop() {
		if _, err := reportfile.Parse(log); err != nil {
			b.Fatal(err)
		}
	}
}

// BenchmarkMerge1000Reports is the wait after the last pod has ended.
func BenchmarkMerge1000Reports(b *testing.B) {
	log, d := benchLog(b), fleet.Document{Kind: "pod"}
	for i := range 1000 {
		report, err := reportfile.Parse(log)
		if err != nil {
			b.Fatal(err)
		}
		d.Members = append(d.Members, fleet.Member{Name: fmt.Sprint("web-", i), Node: fmt.Sprint("node-", i%50), IP: "10.244.0.7", Report: &report})
	}
	for _, format := range []render.Format{render.FormatText, render.FormatJSON} {
		b.Run(string(format), func(b *testing.B) {
			for b.Loop() {
				if err := render.Fleet(io.Discard, format, fleet.Merge(d), render.Style{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
