package contract

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
)

// releaseOrder lists the public packages, oldest first. Add a new one at the end.
var releaseOrder = []string{"probes", "checks", "tui", "probes/record", "checks/report"}

func TestExportedNames(t *testing.T) {
	packages := loadPublicPackages(t)
	a := api{t: t, names: oldestNames(packages)}
	for _, pkg := range packages {
		for _, object := range exportsOf(pkg) {
			a.addObject(object)
		}
	}
	wantPromises(t, "test/contract/api.txt", a.lines)
}

func loadPublicPackages(t *testing.T) []*types.Package {
	t.Helper()
	for _, pkg := range productPackages(t) {
		if pkg.isPublic() && !slices.Contains(releaseOrder, pkg.folder()) {
			t.Errorf("%s is public; make it internal, or add it to releaseOrder", pkg.folder())
		}
	}
	var paths []string
	for _, folder := range releaseOrder {
		paths = append(paths, module+folder)
	}
	compiled := map[string]string{}
	for _, pkg := range listPackages(t, append([]string{"-export", "-deps"}, paths...)...) {
		compiled[pkg.ImportPath] = pkg.Export
	}
	loader := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(compiled[path])
	})
	var packages []*types.Package
	for _, path := range paths {
		pkg, err := loader.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		packages = append(packages, pkg)
	}
	return packages
}

func exportsOf(pkg *types.Package) []types.Object {
	var objects []types.Object
	for _, name := range pkg.Scope().Names() {
		if token.IsExported(name) {
			objects = append(objects, pkg.Scope().Lookup(name))
		}
	}
	return objects
}

func qualified(object types.Object) string { return object.Pkg().Name() + "." + object.Name() }

// oldestNames gives each type the name that it was first released under, so that a move or a
// rename which leaves an alias behind changes no line.
func oldestNames(packages []*types.Package) map[types.Type]string {
	names := map[types.Type]string{}
	for _, pkg := range slices.Backward(packages) {
		for _, aliases := range []bool{false, true} { // the last to name a type wins
			for _, object := range exportsOf(pkg) {
				name, isType := object.(*types.TypeName)
				if isType && name.IsAlias() == aliases {
					names[types.Unalias(name.Type())] = qualified(name)
				}
			}
		}
	}
	return names
}

// api lists all that another program can rely on, one fact a line.
type api struct {
	t     *testing.T
	names map[types.Type]string
	lines []string
}

func (a *api) add(format string, args ...any) {
	a.lines = append(a.lines, fmt.Sprintf(format, args...))
}

func (a *api) addObject(object types.Object) {
	name := qualified(object)
	switch object := object.(type) {
	case *types.Const:
		a.add("%s const %s = %s", name, a.spell(object.Type()), object.Val().ExactString())
	case *types.Var:
		a.add("%s var %s", name, a.spell(object.Type()))
	case *types.Func:
		a.add("%s %s", name, a.spell(object.Type()))
	case *types.TypeName:
		a.addType(name, types.Unalias(object.Type()))
	}
}

func (a *api) addType(name string, of types.Type) {
	if a.names[of] != name {
		a.add("%s type = %s", name, a.names[of])
		return
	}
	if record, isStruct := of.Underlying().(*types.Struct); isStruct {
		a.addStruct(name, record)
	} else {
		a.add("%s type %s", name, a.spell(of.Underlying()))
	}
	// A value's method is also its pointer's, so one may move to the value and not back.
	for kind, receiver := range map[string]types.Type{"method": of, "pointer method": types.NewPointer(of)} {
		for method := range types.NewMethodSet(receiver).Methods() {
			if method.Obj().Exported() {
				a.add("%s.%s %s %s", name, method.Obj().Name(), kind, a.spell(method.Type()))
			}
		}
	}
}

func (a *api) addStruct(name string, record *types.Struct) {
	a.add("%s type struct", name)
	if types.Comparable(record) {
		a.add("%s can be compared with ==", name)
	}
	for field := range record.Fields() {
		if field.Embedded() {
			a.add("%s embeds %s", name, a.spell(field.Type()))
		}
		if field.Exported() {
			a.add("%s.%s field %s", name, field.Name(), a.spell(field.Type()))
		}
	}
}

// spell writes a type with no aliases and no names of parameters. It refuses what we could not
// keep stable: interfaces of our own, and types of libraries or internal packages.
func (a *api) spell(of types.Type) string {
	switch of := types.Unalias(of).(type) {
	case *types.Basic:
		return of.Name()
	case *types.Named:
		return a.nameOf(of)
	case *types.Pointer:
		return "*" + a.spell(of.Elem())
	case *types.Slice:
		return "[]" + a.spell(of.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", of.Len(), a.spell(of.Elem()))
	case *types.Map:
		return fmt.Sprintf("map[%s]%s", a.spell(of.Key()), a.spell(of.Elem()))
	case *types.Chan:
		directions := map[types.ChanDir]string{types.SendRecv: "chan ", types.SendOnly: "chan<- ", types.RecvOnly: "<-chan "}
		return directions[of.Dir()] + a.spell(of.Elem())
	case *types.Signature:
		return a.spellSignature(of)
	case *types.Struct:
		if of.NumFields() == 0 {
			return "struct{}"
		}
	}
	a.t.Errorf("%s is exported; use a named, concrete type", of)
	return of.String()
}

func (a *api) nameOf(of *types.Named) string {
	if a.names[of] != "" {
		return a.names[of]
	}
	pkg := of.Obj().Pkg() // nil for error
	if pkg != nil && (strings.HasPrefix(pkg.Path(), module) || strings.Contains(pkg.Path(), ".")) {
		a.t.Errorf("%s is exported, and is a type of neither a public package nor Go's library", of)
	}
	return of.String()
}

func (a *api) spellSignature(signature *types.Signature) string {
	spellAll := func(tuple *types.Tuple) []string {
		var spelled []string
		for variable := range tuple.Variables() {
			spelled = append(spelled, a.spell(variable.Type()))
		}
		return spelled
	}
	parameters := spellAll(signature.Params())
	if signature.Variadic() {
		last := len(parameters) - 1
		parameters[last] = "..." + strings.TrimPrefix(parameters[last], "[]")
	}
	results := strings.Join(spellAll(signature.Results()), ", ")
	if signature.Results().Len() > 1 {
		results = "(" + results + ")"
	}
	return strings.TrimSpace("func(" + strings.Join(parameters, ", ") + ") " + results)
}
