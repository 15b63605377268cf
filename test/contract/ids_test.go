package contract

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"podtriage/checks"
)

func TestNoCheckIDIsSpelledOutsideChecks(t *testing.T) {
	var ids []string
	for _, check := range checks.Catalog() {
		ids = append(ids, regexp.QuoteMeta(check.ID))
	}
	anyID := regexp.MustCompile(`\b(` + strings.Join(ids, "|") + `)\b`)
	files := token.NewFileSet()
	for _, pkg := range productPackages(t) {
		if within(pkg.folder(), "checks") {
			continue
		}
		for _, name := range slices.Concat(pkg.GoFiles, pkg.IgnoredGoFiles) {
			if strings.HasSuffix(name, "_test.go") {
				continue
			}
			for _, literal := range literalsOf(t, files, filepath.Join(pkg.Dir, name)) {
				id := anyID.FindString(literal.Value)
				isExample := literal.Value == `"podtriage explain `+id+`"` // help has to show some ID
				if id != "" && !isExample {
					t.Errorf("%s/%s:%d spells out %s; ask the catalogue instead", pkg.folder(), name, files.Position(literal.Pos()).Line, id)
				}
			}
		}
	}
}

func literalsOf(t *testing.T, files *token.FileSet, path string) []*ast.BasicLit {
	t.Helper()
	file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	var literals []*ast.BasicLit
	for node := range ast.Preorder(file) {
		if literal, ok := node.(*ast.BasicLit); ok {
			literals = append(literals, literal)
		}
	}
	return literals
}
