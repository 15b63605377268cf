package execwatch

import (
	"path"
	"slices"
	"strings"
)

const (
	// maxNameBytes is where the kernel cuts a process's name.
	maxNameBytes = 15
	// maxInterpreterWords is what the kernel puts before a script's path: an interpreter and perhaps one option.
	maxInterpreterWords = 2
)

// likeness is how sure we are that a run belongs to a given command.
type likeness int

const (
	unlike likeness = iota
	// possibly: the run was seen too late to tell, after its shell had exec'd or as a zombie.
	possibly
	surely
)

// identity is a command, with all the command lines and process names that its runs went through by exec.
type identity struct {
	container string
	declared  []string // from the pod's spec, or nil
	first     Run      // without a spec, an example run
	commands  [][]string
	names     []string
}

// learn collects the command lines and names of the runs that are surely this command.
func (id *identity) learn(runs []Run) {
	for _, run := range runs {
		if id.likeness(run) != surely {
			continue
		}
		for _, argv := range run.Commands {
			if !hasCommand(id.commands, argv) {
				id.commands = append(id.commands, argv)
			}
		}
		for _, name := range run.Names {
			if !slices.Contains(id.names, name) {
				id.names = append(id.names, name)
			}
		}
	}
}

func (id *identity) likeness(run Run) likeness {
	switch {
	case run.Container != "" && id.container != "" && run.Container != id.container:
		return unlike
	case id.startsAs(run):
		return surely
	case len(run.Commands) > 0:
		if hasCommand(id.commands, run.Commands[0]) || isPartOf(run.Commands[0], id.declared) ||
			len(id.first.Commands) > 0 && hasCommand(run.Commands, id.first.Commands[0]) {
			return possibly
		}
	case len(run.Names) == 0 || slices.Contains(id.names, run.Names[0]) || namesPartOf(run.Names[0], id.declared):
		return possibly
	}
	return unlike
}

func (id *identity) startsAs(run Run) bool {
	if id.declared != nil {
		return len(run.Commands) > 0 && isDeclared(run.Commands[0], id.declared)
	}
	return label(run) == label(id.first)
}

// label is a run's first command line, or else its first process name.
func label(run Run) string {
	switch {
	case len(run.Commands) > 0:
		return strings.Join(run.Commands[0], "\x00") + "\x00"
	case len(run.Names) > 0:
		return run.Names[0]
	}
	return ""
}

func hasCommand(commands [][]string, argv []string) bool {
	return slices.ContainsFunc(commands, func(other []string) bool { return slices.Equal(other, argv) })
}

// isDeclared reports whether argv is what the kubelet and the kernel make of a probe's command.
func isDeclared(argv, declared []string) bool {
	for skipped := 0; skipped <= maxInterpreterWords && skipped < len(argv) && len(declared) > 0; skipped++ {
		rest := argv[skipped:]
		if !expandsTo(path.Base(declared[0]), path.Base(rest[0])) || skipped > 0 && !strings.Contains(rest[0], "/") {
			continue
		}
		if argumentsMatch(rest[1:], declared[1:]) {
			return true
		}
	}
	return false
}

func argumentsMatch(seen, declared []string) bool {
	// We read only the start of a very long command.
	const longCommandBytes = 3 << 10
	if text := strings.Join(seen, " "); len(text) > longCommandBytes {
		literal, _, _ := strings.Cut(strings.Join(declared, " "), "$")
		return strings.HasPrefix(text, literal) || strings.HasPrefix(literal, text)
	}
	for len(declared) > len(seen) && expandsTo(declared[len(declared)-1], "") {
		declared = declared[:len(declared)-1] // empty arguments at the end do not show
	}
	return slices.EqualFunc(declared, seen, expandsTo)
}

// expandsTo reports whether the kubelet can make word of pattern: it replaces $(NAME) with a value
// that we may not know, and $$ with $.
func expandsTo(pattern, word string) bool {
	parts := literalParts(pattern)
	word, ok := strings.CutPrefix(word, parts[0])
	if !ok || len(parts) == 1 {
		return ok && word == ""
	}
	for _, part := range parts[1 : len(parts)-1] {
		_, word, ok = strings.Cut(word, part)
		if !ok {
			return false
		}
	}
	return strings.HasSuffix(word, parts[len(parts)-1])
}

// literalParts splits a pattern at each $(NAME), and returns the text around them.
func literalParts(pattern string) []string {
	var parts []string
	var part strings.Builder
	for {
		before, after, found := strings.Cut(pattern, "$")
		part.WriteString(before)
		if !found {
			return append(parts, part.String())
		}
		if strings.HasPrefix(after, "(") {
			if _, rest, closed := strings.Cut(after, ")"); closed {
				parts, pattern = append(parts, part.String()), rest
				part.Reset()
				continue
			}
		}
		part.WriteByte('$')
		pattern = strings.TrimPrefix(after, "$")
	}
}

// isPartOf reports whether argv can be what a declared wrapper or script went on to exec.
func isPartOf(argv, declared []string) bool {
	if len(declared) < 2 {
		return false
	}
	words := scriptWords(declared[1:])
	program := slices.IndexFunc(argv[:min(len(argv), maxInterpreterWords+1)], func(arg string) bool {
		mayBeProgram := arg == argv[0] || strings.Contains(arg, "/")
		return mayBeProgram && slices.ContainsFunc(words, func(word string) bool { return path.Base(word) == path.Base(arg) })
	})
	if program < 0 {
		return false
	}
	expands := slices.ContainsFunc(words, func(word string) bool { return strings.ContainsAny(word, "$*`") })
	return expands || !slices.ContainsFunc(scriptWords(argv[program+1:]), func(word string) bool { return !slices.Contains(words, word) })
}

func namesPartOf(name string, declared []string) bool {
	return slices.ContainsFunc(scriptWords(declared), func(word string) bool {
		word = path.Base(word)
		return name == word[:min(len(word), maxNameBytes)]
	})
}

func scriptWords(argv []string) []string {
	unquoted := strings.NewReplacer(`"`, "", "'", "", `\`, "").Replace(strings.Join(argv, " "))
	return strings.FieldsFunc(unquoted, func(r rune) bool { return strings.ContainsRune(" \t\n;|&()<>", r) })
}
