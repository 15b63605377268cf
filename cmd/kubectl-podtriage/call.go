package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"podtriage/cmd/internal/kubectl"
	"podtriage/cmd/internal/render"
	"podtriage/cmd/internal/reportfile"
	"podtriage/cmd/internal/verdict"
	"podtriage/internal/safetext"
)

const (
	// defaultParallel ends ten pods in one round, and keeps to ten kubectl processes.
	defaultParallel = 10
	maxParallel     = 100
)

// call is a parsed command line.
type call struct {
	client kubectl.Client
	names  []string // POD or TYPE/NAME
	nodes  bool     // -l and --all pick nodes
	passed passed

	selector, container, image, pullPolicy string
	all, allNamespaces, yes, dryRun        bool
	parallel                               int

	output render.Format
	save   string
	failOn verdict.FailOn

	help, version, lint bool
}

// flagSet defines the flags before "--". A word in back quotes names the value in help.
func (c *call) flagSet() *pflag.FlagSet {
	flags := newFlagSet()
	flags.StringVarP(&c.client.Namespace, "namespace", "n", "", "the `NAMESPACE` of the pods, or the one to put a node's pod in")
	flags.StringVar(&c.client.Context, "context", "", "the kubeconfig's context of this `NAME`")
	flags.StringVar(&c.client.Kubeconfig, "kubeconfig", "", "the kubeconfig in `FILE`")
	flags.StringVarP(&c.container, "container", "c", "", "the `NAME` of the app's container, if the wrong one was picked")
	flags.StringVar(&c.image, "image", "", "podtriage's `IMAGE`; default $PODTRIAGE_IMAGE")
	flags.StringVar(&c.pullPolicy, "image-pull-policy", "", "`POLICY`: Always, IfNotPresent or Never")
	flags.BoolVar(&c.dryRun, "dry-run", false, "print the kubectl commands, and change nothing")
	flags.StringVarP(&c.selector, "selector", "l", "", "run in every pod, or on every node, that `SELECTOR` matches")
	flags.BoolVar(&c.all, "all", false, "run in every pod of TYPE/NAME, or on every node")
	flags.IntVar(&c.parallel, "parallel", defaultParallel, "run in `N` pods at a time (default 10)")
	flags.BoolVarP(&c.yes, "yes", "y", false, "do not ask before touching more than 10 pods")
	flags.BoolVarP(&c.allNamespaces, "all-namespaces", "A", false, "lint every namespace")
	c.addLocalFlags(flags)
	flags.BoolVar(&c.version, "version", false, "print the version")
	return flags
}

// addLocalFlags adds those that act on this machine, on either side of "--".
func (c *call) addLocalFlags(flags *pflag.FlagSet) {
	flags.VarP(&c.output, "output", "o", "`FORMAT`: auto (the live screen on a terminal, else text), tui, text, json, ndjson or prometheus")
	flags.StringVar(&c.save, "save", c.save, "also write the JSON report to `FILE`, on this machine")
	flags.Var(&c.failOn, "fail-on", "exit with 1 from this `LEVEL` up: critical (default), warning, unknown or never")
	flags.BoolVarP(&c.help, "help", "h", c.help, "show this help")
}

func newFlagSet() *pflag.FlagSet {
	flags := pflag.NewFlagSet("kubectl podtriage", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.SortFlags = false
	return flags
}

func parseCall(args []string) (*call, error) {
	c := &call{output: render.FormatAuto, failOn: verdict.OnCritical}
	own, after := args, []string(nil)
	if at := slices.Index(args, "--"); at >= 0 {
		own, after = args[:at], args[at+1:]
	}
	flags := c.flagSet()
	if err := flags.Parse(own); err != nil {
		return nil, fmt.Errorf("%s; podtriage's own arguments go after --, see kubectl podtriage --help", safetext.MaskText(err.Error()))
	}
	c.help = c.help || len(args) == 0
	c.takeWords(flags.Args())
	if c.help || c.version {
		return c, nil
	}
	if err := c.parsePassed(after); err != nil || c.help {
		return c, err
	}
	check := c.checkRun
	if c.lint {
		check = c.checkLint
	}
	if err := check(flags); err != nil || c.save == "" {
		return c, err
	}
	return c, reportfile.CheckWritable(c.save)
}

// takeWords knows the words that name no pod. A pod of such a name is reached as pod/NAME.
func (c *call) takeWords(words []string) {
	if c.names = words; len(words) == 0 {
		return
	}
	switch words[0] {
	case "help":
		c.help = true
	case "version":
		c.version = true
	case "lint":
		c.lint, c.names = true, words[1:]
	case "node", "nodes":
		c.nodes, c.names = true, nil
		for _, name := range words[1:] {
			c.names = append(c.names, "node/"+strings.TrimPrefix(name, "node/"))
		}
	}
}

func (c *call) checkLint(flags *pflag.FlagSet) (err error) {
	flags.Visit(func(flag *pflag.Flag) {
		if !slices.Contains([]string{"namespace", "context", "kubeconfig", "all-namespaces", "dry-run", "output", "save", "fail-on"}, flag.Name) {
			err = fmt.Errorf("--%s does not apply to lint, which touches no pod", flag.Name)
		}
	})
	switch {
	case len(c.names) > 0 || !c.passed.empty():
		return errors.New("lint reads the cluster and takes no arguments; for files use: podtriage lint FILE")
	case c.allNamespaces && c.client.Namespace != "":
		return errors.New("-A and -n exclude each other")
	case c.output == render.FormatTUI:
		return errors.New("lint has no live screen here; use -o text, or --save FILE and podtriage show FILE")
	}
	return err
}

func (c *call) checkRun(*pflag.FlagSet) error {
	c.image = cmp.Or(c.image, os.Getenv("PODTRIAGE_IMAGE"))
	if len(c.names) > 0 && slices.Contains([]string{"diff", "show", "explain"}, c.names[0]) {
		return fmt.Errorf("%[1]s needs no cluster, so run podtriage %[1]s; a pod of that name is pod/%[1]s", c.names[0])
	}
	for _, name := range c.names {
		if strings.Contains(name, ":") {
			return fmt.Errorf("%q is no pod's name; targets go after --, as in: kubectl podtriage POD -- HOST:PORT", safetext.MaskURL(name))
		}
		if kind, rest, typed := strings.Cut(name, "/"); kind == "" || kind[0] == '-' || (typed && rest == "") {
			return fmt.Errorf("%q is neither POD nor TYPE/NAME", name)
		}
	}
	switch {
	case c.allNamespaces:
		return errors.New("-A applies to lint alone; name one namespace with -n")
	case len(c.names) > 0 && c.selector != "":
		return errors.New("give a name or -l SELECTOR, not both")
	case len(c.names) == 0 && c.selector == "" && (!c.nodes || !c.all):
		return errors.New("name a pod, TYPE/NAME, node/NAME or -l SELECTOR; see kubectl podtriage --help")
	case c.parallel < 1 || c.parallel > maxParallel:
		return fmt.Errorf("bad --parallel %d: use a number from 1 to %d", c.parallel, maxParallel)
	case !slices.Contains([]string{"", "Always", "IfNotPresent", "Never"}, c.pullPolicy):
		return fmt.Errorf("bad --image-pull-policy %q: use Always, IfNotPresent or Never", c.pullPolicy)
	case c.image == "":
		return fmt.Errorf("name podtriage's image with --image or PODTRIAGE_IMAGE; none is published, so run `%s` in its source to build and push one", buildCommand)
	}
	return nil
}
