package stacks

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"podtriage/probes/record"
)

// origins tells the app's own code from the standard library and its dependencies.
type origins struct {
	module string // Go's main one
	// installed is set for a Python app that has no code outside site-packages.
	installed bool
}

func originsOf(stacks *record.Stacks) origins {
	o := origins{module: stacks.Module}
	o.installed = !slices.ContainsFunc(stacks.Groups, func(g record.StackGroup) bool {
		return g.Runtime == python && slices.ContainsFunc(g.Frames, func(frame record.Frame) bool { return o.isOwn(python, frame) })
	})
	return o
}

func (o origins) isOwn(runtime record.Runtime, frame record.Frame) bool {
	switch runtime {
	case python:
		library, inPackage := pythonLibrary(frame.File)
		return library == "" || inPackage && o.installed && !slices.Contains(pythonLibraries, library)
	case golang:
		return o.isOwnGo(frame)
	case jvm:
		isLibrary := slices.ContainsFunc(javaLibraries, func(prefix string) bool { return strings.HasPrefix(frame.Function, prefix) })
		return !isLibrary && !strings.Contains(frame.Function, "$$") // which marks a generated class
	}
	return false
}

// pythonLibrary names the package or the standard module that a file belongs to, or gives "" for any other file.
func pythonLibrary(file string) (name string, inPackage bool) {
	module := func(rest string) string {
		if end := strings.IndexAny(rest, "/.>"); end > 0 {
			return rest[:end]
		}
		return "Python"
	}
	if at := max(strings.LastIndex(file, "/site-packages/"), strings.LastIndex(file, "/dist-packages/")); at >= 0 {
		return module(file[at+len("/site-packages/"):]), true
	}
	for _, folder := range []string{"/lib/python3.", "/lib64/python3."} {
		if _, rest, found := strings.Cut(file, folder); found {
			return module(strings.TrimLeft(rest, "0123456789/")), false
		}
	}
	if rest, found := strings.CutPrefix(file, "<frozen "); found {
		return module(rest), false
	}
	isLauncher := strings.HasSuffix(path.Dir(file), "/bin") && path.Ext(file) == ""
	if isLauncher || strings.HasPrefix(file, "<") { // generated code has no file
		return "Python", false
	}
	return "", false
}

func (o origins) isOwnGo(frame record.Frame) bool {
	name := frame.Function
	switch {
	case strings.HasSuffix(frame.File, ".pb.go"), strings.HasPrefix(frame.File, "<"), strings.Contains(frame.File, "/vendor/"):
		return false
	case strings.HasPrefix(name, "main."):
		return true
	case o.module != "" && (strings.HasPrefix(name, o.module+"/") || strings.HasPrefix(name, o.module+".")):
		return true
	}
	// The standard library's paths start with no host, and a dependency's files lie in a folder with its version.
	host, _, hasFolders := strings.Cut(name, "/")
	hasHost := hasFolders && strings.Contains(host, ".") && !strings.Contains(host, "[")
	return hasHost && path.IsAbs(frame.File) && !strings.Contains(frame.File, "@v")
}

var goMajorVersion, goFolders = regexp.MustCompile(`/v\d+\.`), regexp.MustCompile(`^[^\[]*/`)

// Call names the library function that the group's own code has called, if a frame shows one.
func (g Group) Call() string {
	if g.Site <= 0 {
		return ""
	}
	called := g.Frames[g.Site-1]
	switch g.Runtime {
	case python:
		library, _ := pythonLibrary(called.File)
		return library + "'s " + called.Function
	case jvm:
		parts := strings.Split(called.Function, ".")
		return strings.Join(parts[max(len(parts)-2, 0):], ".")
	}
	return goFolders.ReplaceAllString(goMajorVersion.ReplaceAllString(called.Function, "."), "")
}
