package main

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"podtriage/cmd/internal/input"
	"podtriage/cmd/internal/lint"
	"podtriage/cmd/internal/render"
	"podtriage/cmd/internal/reportfile"
	"podtriage/cmd/internal/verdict"
	"podtriage/internal/safetext"
	"podtriage/probes"
)

// maxInputBytes is above the largest environment, pod or resolv.conf.
const maxInputBytes = 32 << 20

// podVariable may hold the pod's JSON in base64, since a debug container has no files.
const podVariable = "PODTRIAGE_POD"

// call is a parsed command line.
type call struct {
	command command
	args    []string

	output  render.Format
	save    string
	failOn  verdict.FailOn
	options probes.Options
	lint    lint.Options

	envFile, podFile, resolvConf         string
	ipv4, ipv6, help, version, listLinks bool
}

func parseCall(args []string) (*call, error) {
	c := &call{output: render.FormatAuto, failOn: verdict.OnCritical}
	flags := c.flagSet()
	if err := flags.Parse(args); err != nil {
		return nil, fmt.Errorf("%s; see podtriage --help", safetext.MaskText(err.Error()))
	}
	if err := c.chooseCommand(flags.Args()); err != nil || c.help {
		return c, err
	}
	if err := c.checkFit(flags); err != nil {
		return nil, err
	}
	switch {
	case c.ipv4 && c.ipv6:
		return nil, errors.New("-4 and -6 exclude each other; leave both out for either family")
	case c.ipv4:
		c.options.IPVersion = 4
	case c.ipv6:
		c.options.IPVersion = 6
	}
	if c.save != "" {
		return c, reportfile.CheckWritable(c.save)
	}
	return c, nil
}

func (c *call) chooseCommand(words []string) error {
	if c.version {
		words = []string{"version"}
	}
	c.command, _ = findCommand("")
	if c.args = words; len(words) == 0 {
		return nil
	}
	if named, found := findCommand(words[0]); found && named.name != "" {
		c.command, c.args = named, words[1:]
	} else if !strings.ContainsAny(words[0], ":./") {
		return fmt.Errorf("%q is neither a command nor a target; use HOST:PORT or an http(s) URL, or see podtriage --help", words[0])
	}
	return nil
}

// checkFit refuses what the command would silently ignore.
func (c *call) checkFit(flags *pflag.FlagSet) error {
	var err error
	flags.Visit(func(flag *pflag.Flag) {
		if flag.Name != "version" && !slices.Contains(c.command.flags, flag.Name) {
			err = fmt.Errorf("--%s does not apply to %s; see %[2]s --help", flag.Name, c.command.title())
		}
	})
	usage := strings.TrimSpace(c.command.title() + " " + c.command.operands)
	switch limit := c.command.maxArgs; {
	case len(c.args) < c.command.minArgs:
		return fmt.Errorf("missing argument; use: %s, as in: %s", usage, c.command.examples[0])
	case limit != unlimited && len(c.args) > limit:
		return fmt.Errorf("unexpected argument %q; use: %s", safetext.MaskURL(c.args[limit]), usage)
	}
	return err
}

// readFiles puts the input files into the options.
func (c *call) readFiles(ctx context.Context) error {
	files := []struct {
		path string
		into **probes.File
	}{{c.envFile, &c.options.EnvFile}, {c.podFile, &c.options.PodFile}, {c.resolvConf, &c.options.ResolvConf}}
	if paths := []string{c.envFile, c.podFile, c.resolvConf}; slices.Contains(paths[slices.Index(paths, "-")+1:], "-") {
		return errors.New("only one file can be - (standard input)")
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
	if encoded := os.Getenv(podVariable); encoded != "" && c.podFile == "" {
		data, err := base64.StdEncoding.DecodeString(encoded)
		if err != nil {
			return fmt.Errorf("%s must hold the pod's JSON in base64: %w", podVariable, err)
		}
		c.options.PodFile = &probes.File{Name: podVariable, Data: data}
		// It is our own luggage, and no part of the environment that we judge.
		return os.Unsetenv(podVariable)
	}
	return nil
}
