// Package advice holds the commands and patches that checks advise. A check states one as a value,
// and this package alone writes it out: commands in write.go, patches in patch.go.
package advice

// Command is something for the user to run next. Text, Step and Line write it out.
type Command interface {
	Part
	isCommand()
}

// Where is the place, and the access, with which a command has to run.
type Where int

const (
	// Here is the place of this run, with the same access.
	Here Where = iota
	// WithAppAccess is beside the app, with the least access that can read it.
	WithAppAccess
	// InAppNetwork is the app's network namespace, on a host.
	InAppNetwork
	// BesideSomeApp is a pod that the user must name, since this run was beside no app.
	BesideSomeApp
	// InServerPod is the pod at the other end of a connection, which the user must name.
	InServerPod
	// OnNode is this pod's node.
	OnNode
	// OnNodeAsAdmin is that node, as root with NET_ADMIN, which can read NAT rules.
	OnNodeAsAdmin
	// AsRoot is this host, as root.
	AsRoot
	// Anywhere is any machine that has podtriage: the command only reads a file.
	Anywhere
	// WithPlugin is the user's own machine, through the kubectl plugin.
	WithPlugin
)

// Run is a run of podtriage.
type Run struct {
	Where Where
	Args  []string

	// PodSpec hands in the pod's live spec.
	PodSpec bool
	// Input is piped to podtriage, whose Args name "-" as a file.
	Input Command
	// Seconds covers a run that has PodSpec or Input.
	Seconds int

	// Container, if set, is examined in place of this run's app.
	Container *Container
	// AskPID leaves the app's process for the user to fill in. NoPID drops this run's --pid.
	AskPID, NoPID bool
}

// Container names a container. With no Pod, it is one of this run's pod.
type Container struct{ Pod, Namespace, Name string }

// Run runs podtriage there.
func (w Where) Run(args ...string) Run { return Run{Where: w, Args: args} }

// WithPodSpec hands in the pod's live spec, to a run that takes at most seconds.
func (r Run) WithPodSpec(seconds int) Run {
	r.PodSpec = true
	r.Seconds = seconds
	return r
}

// In examines another container.
func (r Run) In(container Container) Run {
	r.Container = &container
	return r
}

// AskingForPID leaves the app's process for the user to fill in.
func (r Run) AskingForPID() Run {
	r.AskPID = true
	return r
}

// Lint is a run of podtriage lint on objects of the cluster.
type Lint struct {
	// Kinds is a list such as "services,pods". With none, this run's pod is linted.
	Kinds string
	// Namespace is empty for all of them.
	Namespace string
}

// Tool is a command of another program than podtriage and kubectl.
type Tool struct {
	Where Where
	Line  string // for a shell
}

// Tool runs another program there.
func (w Where) Tool(line string) Tool { return Tool{Where: w, Line: line} }

type kubectlCall struct {
	verb, rest string
	parts      []Part
}

// kubectl is a call of kubectl on the user's own machine. rest is the shell text after the verb,
// and each %s in it stands for one of parts.
func kubectl(verb, rest string, parts ...Part) Command { return kubectlCall{verb, rest, parts} }

func (Run) isCommand()         {}
func (Lint) isCommand()        {}
func (Tool) isCommand()        {}
func (kubectlCall) isCommand() {}

// A Part is a piece of a command: a Word, a Name, or another Command.
type Part interface{ text(w writer) string }

// Word is text from outside, which is quoted as one shell word.
type Word string

// verbatim is shell text, which is not quoted.
type verbatim string

// Name stands for something about this run. If that is not known, the command looks it up.
type Name int

const (
	// Pod is the pod's name and namespace, as kubectl takes them.
	Pod Name = iota
	// PodName is the pod's name alone.
	PodName
	// Namespace is the pod's namespace.
	Namespace
	// Node is the name of the pod's node.
	Node
	// AppContainer is the name of the app's container.
	AppContainer
)
