package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"podtriage/cmd/internal/lint"
	"podtriage/cmd/internal/render"
	"podtriage/cmd/internal/reportfile"
	"podtriage/cmd/internal/verdict"
	"podtriage/internal/safetext"
	"podtriage/internal/traffic"
	"podtriage/probes"
)

// What the plugin tells podtriage through its environment.
const (
	// PodVariable may hold the pod's JSON in base64, since a debug container has no files.
	PodVariable = "PODTRIAGE_POD"
	// HandOverVariable is set when the plugin gives the container a terminal, and reads the report from its log.
	HandOverVariable = "PODTRIAGE_HAND_OVER"
	// ScreenVariable names the socket on which the live screen hears from the debug containers of the pod's other containers.
	ScreenVariable = "PODTRIAGE_SCREEN"
)

// Call is a command line of podtriage's, parsed and checked.
type Call struct {
	Command  Command
	Operands []string
	Targets  []traffic.Target // the operands, where they are targets

	// If either is set, the rest has not been checked.
	Help      bool // print the command's help
	Completed bool // a shell asked for completions, which have been printed

	Output  render.Format
	Save    string
	FailOn  verdict.FailOn
	Options probes.Options // without the input files, which are not read yet

	UntilFound bool

	EnvFile, PodFile, ResolvConf string

	Lint      lint.Options
	ListLinks bool

	verbose             bool
	ipv4, ipv6, version bool
	given               []givenFlag
	forPod              bool // the plugin is parsing what it will pass to a pod
	// Whether connect and http have something to examine when there are no operands.
	hasAPIService, hasPodSpec bool
}

// givenFlag is one use of a flag.
type givenFlag struct {
	flag
	typed string
}

// NewCall gives the call with no arguments.
func NewCall() *Call {
	return &Call{Command: defaultRun(), Output: render.FormatAuto, FailOn: verdict.OnCritical}
}

// ReportStyle is how a report is to be laid out on standard output.
func (c *Call) ReportStyle() render.Style {
	style := render.StyleFor(os.Stdout)
	style.Verbose = c.verbose
	return style
}

// Parse reads the arguments of a podtriage that runs here.
func Parse(args []string) (*Call, error) {
	c := NewCall()
	c.hasAPIService = os.Getenv("KUBERNETES_SERVICE_HOST") != ""
	c.hasPodSpec = os.Getenv(PodVariable) != ""
	words, err := c.parseFlags(args)
	if err != nil || c.Completed {
		return c, err
	}
	if err := c.chooseCommand(words); err != nil {
		return nil, err
	}
	if c.Help {
		return c, nil
	}
	return c, c.check()
}

// parseFlags sets the flags, and returns the other arguments.
func (c *Call) parseFlags(args []string) ([]string, error) {
	found, err := Execute(c.cobraTree(), args)
	if err != nil {
		return nil, fmt.Errorf("%s; see podtriage --help", safetext.MaskText(err.Error()))
	}
	c.Completed = found.Completed
	return found.Words, nil
}

func (c *Call) chooseCommand(words []string) error {
	if c.version {
		words = []string{"version"}
	}
	if len(words) == 0 {
		return nil
	}
	named, found := FindCommand(words[0])
	switch {
	case found && named.Name != "":
		c.Command = named
		c.Operands = words[1:]
	case strings.ContainsAny(words[0], ":./"):
		c.Operands = words
	default:
		return fmt.Errorf("%q is neither a command nor a target; use HOST:PORT or an http(s) URL, or see podtriage --help", words[0])
	}
	return nil
}

// check validates the arguments, and completes Options.
func (c *Call) check() error {
	steps := []func() error{
		c.checkOperandCount, c.checkFlagsApply, c.checkUntilFound, c.chooseFamily, c.fillOptions, c.checkOwnRule, c.checkFiles,
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (c *Call) checkOperandCount() error {
	wanted := c.Command.operands
	switch {
	case len(c.Operands) < wanted.least:
		return c.missingOperand()
	case wanted.most != unlimited && len(c.Operands) > wanted.most:
		return c.unexpectedOperand(c.Operands[wanted.most])
	}
	return nil
}

func (c *Call) missingOperand() error {
	return fmt.Errorf("missing argument; use: %s, as in: %s", c.Command.usage(), c.Command.examples[0])
}

func (c *Call) unexpectedOperand(operand string) error {
	return fmt.Errorf("unexpected argument %q; use: %s", safetext.MaskURL(operand), c.Command.usage())
}

// checkFlagsApply refuses what the command would silently ignore.
func (c *Call) checkFlagsApply() error {
	all := c.given
	if c.Options.Stacks { // the plugin takes it before "--" too
		all = append(slices.Clip(all), givenFlag{flag: flag{name: "stacks", group: watchFlags}})
	}
	for _, given := range all {
		if given.group != 0 && !c.Command.takes(given.flag) {
			return fmt.Errorf("--%s does not apply to %s; see %[2]s --help", given.name, c.Command.title())
		}
	}
	return nil
}

func (c *Call) checkUntilFound() error {
	if c.UntilFound && c.Options.Duration == 0 {
		return errors.New("--until-found needs the longest time to wait, as in: --until-found -d 2h")
	}
	return nil
}

func (c *Call) chooseFamily() error {
	switch {
	case c.ipv4 && c.ipv6:
		return errors.New("-4 and -6 exclude each other; leave both out for either family")
	case c.ipv4:
		c.Options.IPVersion = 4
	case c.ipv6:
		c.Options.IPVersion = 6
	}
	return nil
}

// fillOptions puts the command's sensors and operands into Options.
func (c *Call) fillOptions() error {
	o := &c.Options
	kind := c.Command.operands.kind
	switch kind {
	case targetOperands, urlOperands:
		o.Targets = c.Operands
	case nameOperands:
		o.Names = c.Operands
	case plainOperands:
	}
	o.Sensors = c.Command.sensors
	if len(o.Targets) > 0 {
		o.Sensors = slices.Concat(c.Command.targetSensors, o.Sensors)
	}

	targets, err := traffic.ParseTargets(o.Targets, o.IPVersion)
	if err != nil {
		return err
	}
	c.Targets = targets
	if kind == urlOperands {
		if err := traffic.RequireURLs(targets); err != nil {
			return err
		}
	}
	if _, err := traffic.ParseDNSServers(o.DNSServers); err != nil {
		return err
	}
	return traffic.CheckNames(o.Names)
}

func (c *Call) checkOwnRule() error {
	if c.Command.check == nil {
		return nil
	}
	return c.Command.check(c)
}

func (c *Call) checkFiles() error {
	fromStdin := 0
	for _, path := range []string{c.EnvFile, c.PodFile, c.ResolvConf} {
		if path == "-" {
			fromStdin++
		}
	}
	if fromStdin > 1 {
		return errors.New("only one file can be - (standard input)")
	}
	if c.Save == "" {
		return nil
	}
	return cmp.Or(c.checkSaveSparesInputs(), reportfile.CheckWritable(c.Save))
}

// checkConnect requires a target, except in a pod, where the API Service is one.
func checkConnect(c *Call) error {
	if len(c.Operands) == 0 && !c.hasAPIService {
		return c.missingOperand()
	}
	return nil
}

func checkHTTP(c *Call) error {
	if len(c.Operands) == 0 && c.PodFile == "" && !c.hasPodSpec {
		return errors.New("missing argument; use: podtriage http URL..., or podtriage http --pod-file FILE")
	}
	return nil
}

func checkLint(c *Call) error {
	asText := c.Output == render.FormatAuto || c.Output == render.FormatText
	if c.ListLinks && (!asText || c.Save != "") {
		return errors.New("--list-links prints no report, so --output and --save do not apply")
	}
	return nil
}

func checkDiff(c *Call) error {
	if !slices.Contains([]render.Format{render.FormatAuto, render.FormatText, render.FormatJSON}, c.Output) && !c.Output.ForSharing() {
		return fmt.Errorf("diff has no --output %s; use text, markdown, html or json", c.Output)
	}
	if c.Operands[0] == "-" && c.Operands[1] == "-" {
		return errors.New("only one report can be - (standard input)")
	}
	return nil
}
