package contract

import (
	"fmt"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"go/types"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// layers lists the folders that others may import, each before those that may import it.
var layers = []string{"probes", "checks", "tui", "cmd"}

func TestImportsRunOneWay(t *testing.T) {
	list := exec.CommandContext(t.Context(), "go", "list", "-f", "{{.ImportPath}} {{join .Imports ` `}}", "./...")
	list.Dir = root
	output, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	layerOf := func(path string) int {
		rest, ours := strings.CutPrefix(path, "podtriage/")
		folder, _, _ := strings.Cut(rest, "/")
		if !ours {
			return -1
		}
		return slices.Index(layers, folder) // -1 for internal, the bottom layer
	}
	for line := range strings.Lines(string(output)) {
		paths := strings.Fields(line)
		importer := paths[0]
		if strings.HasPrefix(importer, "podtriage/test/") || strings.HasPrefix(importer, "podtriage/scripts/") || strings.HasPrefix(importer, "podtriage/test/testlab") {
			continue
		}
		for _, imported := range paths[1:] {
			screenLibrary := strings.HasPrefix(imported, "github.com/charmbracelet/") && !strings.HasPrefix(importer, "podtriage/tui")
			if layerOf(imported) > layerOf(importer) || screenLibrary || strings.HasPrefix(imported, "podtriage/test/testlab") {
				t.Errorf("%s must not import %s", importer, imported)
			}
		}
	}
}

func TestExportedNames(t *testing.T) {
	var api []string
	for _, folder := range layers[:3] {
		linux := build.Default
		linux.GOOS = "linux"
		pkg, err := linux.ImportDir(filepath.Join(root, folder), 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range pkg.GoFiles {
			file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(pkg.Dir, name), nil, parser.SkipObjectResolution)
			if err != nil {
				t.Fatal(err)
			}
			for _, declaration := range exportsOf(file) {
				api = append(api, folder+" "+declaration)
				wantOwnTypes(t, file, declaration)
			}
		}
	}
	slices.Sort(api)
	wantFile(t, "test/contract/api.txt", strings.Join(api, "\n")+"\n")
}

// wantOwnTypes refuses what we could not keep stable: interfaces, and types of libraries or internal packages.
func wantOwnTypes(t *testing.T, file *ast.File, declaration string) {
	if strings.Contains(declaration, "interface{") {
		t.Errorf("%s exports an interface", declaration)
	}
	for _, imported := range file.Imports {
		path := strings.Trim(imported.Path.Value, `"`)
		name := filepath.Base(path)
		if imported.Name != nil {
			name = imported.Name.Name
		}
		if (strings.Contains(path, ".") || strings.Contains(path, "/internal/")) && strings.Contains(declaration, name+".") {
			t.Errorf("%s exports a type of %s", declaration, path)
		}
	}
}

func exportsOf(file *ast.File) []string {
	var exports []string
	ast.FileExports(file)
	for _, declaration := range file.Decls {
		switch d := declaration.(type) {
		case *ast.FuncDecl:
			owner := ""
			if d.Recv != nil {
				owner = "(" + types.ExprString(d.Recv.List[0].Type) + ") "
			}
			if owner == "" || ast.IsExported(strings.TrimLeft(owner, "(*")) {
				exports = append(exports, "func "+owner+d.Name.Name+strings.TrimPrefix(types.ExprString(d.Type), "func"))
			}
		case *ast.GenDecl:
			for _, spec := range d.Specs {
				exports = append(exports, describeSpec(d.Tok, spec)...)
			}
		}
	}
	return exports
}

func describeSpec(kind token.Token, spec ast.Spec) []string {
	var lines []string
	switch s := spec.(type) {
	case *ast.ValueSpec:
		for i, name := range s.Names {
			line := fmt.Sprint(kind, " ", name)
			if i < len(s.Values) {
				line += " = " + types.ExprString(s.Values[i])
			}
			lines = append(lines, line)
		}
	case *ast.TypeSpec:
		record, isStruct := s.Type.(*ast.StructType)
		if !isStruct {
			return []string{"type " + s.Name.Name + " " + types.ExprString(s.Type)}
		}
		lines = append(lines, "type "+s.Name.Name+" struct")
		for _, field := range record.Fields.List {
			names := field.Names
			if len(names) == 0 {
				names = []*ast.Ident{ast.NewIdent("embeds")}
			}
			for _, name := range names {
				lines = append(lines, fmt.Sprint("type ", s.Name, " struct: ", name, " ", types.ExprString(field.Type)))
			}
		}
	}
	return lines
}
