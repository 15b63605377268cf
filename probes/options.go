package probes

import "podtriage/probes/internal/run"

// Options says what to measure. The zero value is the default run, with safe settings.
// For its fields, see: go doc podtriage/probes/internal/run.Options
type Options = run.Options

// File is an input that the caller has read: a Name for messages, and its Data.
type File = run.File
