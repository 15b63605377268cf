package main

import (
	"context"
	"encoding/base64"
	"fmt"
	"os"

	"podtriage/cmd/internal/cli"
	"podtriage/cmd/internal/input"
	"podtriage/probes"
)

// maxInputBytes is above the largest environment, pod or resolv.conf.
const maxInputBytes = 32 << 20

// call is a command line that is carried out here.
type call struct{ *cli.Call }

// runner carries out a command, and gives the exit code. An error makes that 2.
type runner func(context.Context, *call) (int, error)

// runnerFor gives the function that carries out a command, or nil if it has none.
func runnerFor(cmd cli.Command) runner {
	if cmd.Measures() {
		return runSensors
	}
	return map[string]runner{
		"lint":       runLint,
		"show":       runShow,
		"diff":       runDiff,
		"explain":    runExplain,
		"demo":       runDemo,
		"completion": runCompletion,
		"version":    runVersion,
		"help":       runHelp,
	}[cmd.Name]
}

// readFiles puts the input files into the options.
func (c *call) readFiles(ctx context.Context) error {
	files := []struct {
		path string
		into **probes.File
	}{
		{c.EnvFile, &c.Options.EnvFile},
		{c.PodFile, &c.Options.PodFile},
		{c.ResolvConf, &c.Options.ResolvConf},
	}
	for _, file := range files {
		if file.path == "" {
			continue
		}
		data, err := input.Read(ctx, file.path, maxInputBytes)
		if err != nil {
			return err
		}
		*file.into = &probes.File{Name: input.Name(file.path), Data: data}
	}
	return c.readPodVariable()
}

func (c *call) readPodVariable() error {
	encoded := os.Getenv(cli.PodVariable)
	if encoded == "" || c.PodFile != "" {
		return nil
	}
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return fmt.Errorf("%s must hold the pod's JSON in base64: %w", cli.PodVariable, err)
	}
	c.Options.PodFile = &probes.File{Name: cli.PodVariable, Data: data}
	// The plugin set it for us, so it must not count towards the environment that we measure.
	return os.Unsetenv(cli.PodVariable)
}
