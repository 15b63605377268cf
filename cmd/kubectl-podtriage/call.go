package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"podtriage/cmd/internal/binaries"
	"podtriage/cmd/internal/cli"
	"podtriage/cmd/internal/input"
	"podtriage/cmd/internal/kubectl"
	"podtriage/cmd/internal/remote"
	"podtriage/cmd/internal/render"
	"podtriage/internal/manifest"
	"podtriage/internal/safetext"
)

const (
	// defaultParallel ends ten pods in one round, and keeps to ten kubectl processes.
	defaultParallel = 10
	maxParallel     = 100
)

var pullPolicies = []string{"Always", "IfNotPresent", "Never"}

// call is a parsed command line.
type call struct {
	*cli.Call               // podtriage's arguments, and the flags that both programs take
	podSpec   *manifest.Pod // from --pod-file, or nil

	reach
	client kubectl.Client
	names  []string // POD or TYPE/NAME
	nodes  bool     // -l and --all pick nodes

	selector, container, image, pullPolicy string
	all, allNamespaces, yes, dryRun        bool
	parallel                               int

	baseImage  string
	privileged bool
	binaries   *binaries.Folder // nil with an image

	version, lint bool
}

// command defines the flags before "--". A word in back quotes names the value in help.
// It has no subcommands, since its first word is usually a pod: see takeWords.
func (c *call) command() *cobra.Command {
	cmd := cli.NewRoot("kubectl-podtriage")
	cmd.Short = summary
	cmd.Example = examples
	cmd.ValidArgs = []cobra.Completion{"lint", "nodes", "version", "help"}
	flags := cmd.Flags()
	flags.StringVarP(&c.client.Namespace, "namespace", "n", "", "the `NAMESPACE` of the pods, or the one to put a node's pod in")
	flags.StringVar(&c.client.Context, "context", "", "the kubeconfig's context of this `NAME`")
	flags.StringVar(&c.client.Kubeconfig, "kubeconfig", "", "the kubeconfig in `FILE`")
	flags.StringVarP(&c.container, "container", "c", "", "the `NAME` of the only container to examine")
	flags.StringVar(&c.image, "image", "", "an `IMAGE` that holds podtriage, instead of handing it in; default $PODTRIAGE_IMAGE")
	flags.StringVar(&c.baseImage, "base-image", "",
		"an `IMAGE` with a shell, for a node or an app that has none (default "+remote.DefaultBaseImage+")")
	flags.BoolVar(&c.privileged, "privileged", false, "use a privileged container, for an app that AppArmor or SELinux closes")
	flags.StringVar(&c.pullPolicy, "image-pull-policy", "", "`POLICY`: Always, IfNotPresent or Never")
	flags.BoolVar(&c.dryRun, "dry-run", false, "print the kubectl commands, and change nothing")
	flags.StringVarP(&c.selector, "selector", "l", "", "run in every pod, or on every node, that `SELECTOR` matches")
	flags.BoolVar(&c.all, "all", false, "run in every pod of TYPE/NAME, or on every node")
	flags.IntVar(&c.parallel, "parallel", defaultParallel, "run in `N` pods at a time (default 10)")
	flags.BoolVarP(&c.yes, "yes", "y", false, "do not ask before touching more than 10 pods")
	flags.BoolVarP(&c.allNamespaces, "all-namespaces", "A", false, "lint every namespace")
	c.addFlags(flags)
	c.AddLocalFlags(cmd)
	flags.BoolVar(&c.version, "version", false, "print the version")
	_ = cmd.RegisterFlagCompletionFunc("kubeconfig", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault))
	_ = cmd.RegisterFlagCompletionFunc("image-pull-policy", cobra.FixedCompletions(pullPolicies, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func newCall() *call { return &call{Call: cli.NewCall()} }

// parseCall refuses all that can be told wrong without the cluster.
func parseCall(args []string) (*call, error) {
	own, passed := splitAtDashes(args)
	c := newCall()
	cmd := c.command()
	found, err := cli.Execute(cmd, own)
	if err != nil {
		return nil, fmt.Errorf("%s; podtriage's own arguments go after --, see kubectl podtriage --help", safetext.MaskText(err.Error()))
	}
	c.Help = c.Help || len(args) == 0
	c.takeWords(found.Words)
	if c.Help || c.version {
		return c, nil
	}
	err = c.ParsePassed(passed)
	switch {
	case err != nil || c.Help || c.Completed:
		return c, err
	case c.lint:
		return c, c.checkLint(cmd.Flags())
	}
	if err := cmp.Or(c.checkRun(), c.checkFollow()); err != nil {
		return nil, err
	}
	c.WarnOfIdleFlags(os.Stderr)
	if c.namesNodes() {
		return c, c.moveToNode()
	}
	return c, nil
}

func splitAtDashes(args []string) (before, after []string) {
	at := slices.Index(args, "--")
	if at < 0 {
		return args, nil
	}
	return args[:at], args[at+1:]
}

// isFleet depends on the call alone, so that a script gets the same document for one pod as for many.
func (c *call) isFleet() bool { return c.all || len(c.names) != 1 }

// namesNodes reports whether the call is about nodes alone, in one of kubectl's usual spellings.
func (c *call) namesNodes() bool {
	for _, name := range c.names {
		kind, _, typed := strings.Cut(strings.ToLower(name), "/")
		if !typed || !slices.Contains([]string{"node", "nodes", "no"}, kind) {
			return false
		}
	}
	return c.nodes || len(c.names) > 0
}

func (c *call) moveToNode() error {
	if c.container != "" {
		return errors.New("--container does not apply to a node")
	}
	if c.privileged {
		return errors.New("--privileged does not apply to a node")
	}
	return c.MoveToNode()
}

// findBinaries makes sure that there is something to hand in, unless an image holds podtriage.
func (c *call) findBinaries() (err error) {
	if c.image != "" {
		return nil
	}
	c.binaries, err = binaries.BesidePlugin()
	if err == nil {
		_, err = c.binaries.Any()
	}
	return err
}

// readPodFile fills in podSpec.
func (c *call) readPodFile(ctx context.Context) error {
	if c.PodFile == "" {
		return nil
	}
	data, err := input.Read(ctx, c.PodFile, manifest.MaxObjectBytes)
	if err != nil {
		return err
	}
	c.podSpec, err = manifest.ParsePod(data)
	if err != nil {
		return fmt.Errorf("%s: %w", input.Name(c.PodFile), err)
	}
	return nil
}

// takeWords knows the words that name no pod. A pod of such a name is reached as pod/NAME.
func (c *call) takeWords(words []string) {
	c.names = words
	if len(words) == 0 {
		return
	}
	switch words[0] {
	case "help":
		c.Help = true
	case "version":
		c.version = true
	case "lint":
		c.lint = true
		c.names = words[1:]
	case "node", "nodes":
		c.nodes = true
		c.names = nil
		for _, name := range words[1:] {
			c.names = append(c.names, "node/"+strings.TrimPrefix(name, "node/"))
		}
	}
}

func (c *call) checkLint(flags *pflag.FlagSet) (err error) {
	flags.Visit(func(flag *pflag.Flag) {
		if !slices.Contains([]string{"namespace", "context", "kubeconfig", "all-namespaces", "dry-run", "output", "verbose", "save",
			"fail-on"}, flag.Name) {
			err = fmt.Errorf("--%s does not apply to lint, which touches no pod", flag.Name)
		}
	})
	switch {
	case len(c.names) > 0 || !c.PassesNothing():
		return errors.New("lint reads the cluster and takes no arguments; for files use: podtriage lint FILE")
	case c.allNamespaces && c.client.Namespace != "":
		return errors.New("-A and -n exclude each other")
	case c.Output == render.FormatTUI:
		return errors.New("lint has no live screen here; use -o text, or --save FILE and podtriage show FILE")
	}
	return err
}

func (c *call) checkRun() error {
	if c.image != "" && c.baseImage != "" {
		return errors.New("--image and --base-image exclude each other")
	}
	if c.baseImage == "" {
		c.image = cmp.Or(c.image, os.Getenv("PODTRIAGE_IMAGE"))
	}
	if len(c.names) > 0 && slices.Contains([]string{"diff", "show", "explain"}, c.names[0]) {
		return fmt.Errorf("%[1]s needs no cluster, so run podtriage %[1]s; a pod of that name is pod/%[1]s", c.names[0])
	}
	for _, name := range c.names {
		if strings.Contains(name, ":") {
			return fmt.Errorf("%q is no pod's name; targets go after --, as in: kubectl podtriage POD -- HOST:PORT", safetext.MaskURL(name))
		}
		kind, rest, typed := strings.Cut(name, "/")
		if kind == "" || kind[0] == '-' || (typed && rest == "") {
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
	case c.pullPolicy != "" && !slices.Contains(pullPolicies, c.pullPolicy):
		return fmt.Errorf("bad --image-pull-policy %q: use Always, IfNotPresent or Never", c.pullPolicy)
	case c.Output == render.FormatTUI && c.isFleet():
		return errors.New("a fleet has no live screen; use -o text")
	case c.Output == render.FormatTUI && !onTerminal() && !c.dryRun:
		return errors.New("-o tui needs a terminal; use -o text")
	}
	return nil
}
