package contract

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"podtriage/checks"
)

func TestEveryCheckIsDocumentedOnce(t *testing.T) {
	seen := map[string]bool{}
	for _, check := range checks.Catalog() {
		if seen[check.ID] || check.Title == "" || check.Subject == "" || check.Doc == "" || check.Verdicts == "" {
			t.Errorf("%s is listed twice, or lacks a part of its documentation", check.ID)
		}
		seen[check.ID] = true
	}
}

func TestCheckIDsAndFigures(t *testing.T) {
	var names []string
	for _, check := range checks.Catalog() {
		names = append(names, check.ID)
		for _, figure := range check.Figures {
			names = append(names, check.ID+" "+figure.Name)
		}
	}
	wantPromises(t, "test/contract/checks.txt", names)
}

func TestChecksPage(t *testing.T) {
	markdown := strings.NewReplacer("*", `\*`, "<", `\<`, "|", `\|`, "$", `\$`).Replace
	var page strings.Builder
	page.WriteString("# Reference: checks and flags\n\n<!-- Generated from the tables of checks and flags by: go test ./test/contract -update -->\n\n" +
		"`podtriage explain ID` prints the same text. [Reading the answer](reading.md) explains the statuses. " +
		"[The flags](#flags) are at the end.\n\n" +
		"| ID | Finds |\n|---|---|\n")
	for _, check := range checks.Catalog() {
		fmt.Fprintf(&page, "| [`%s`](#%s) | %s |\n", check.ID, strings.ReplaceAll(check.ID, ".", ""), markdown(check.Title))
	}
	for _, check := range checks.Catalog() {
		fmt.Fprintf(&page, "\n## %s\n\n%s\n\n**Verdicts.** %s\n\n**Subject:** %s.\n",
			check.ID, markdown(check.Doc), markdown(check.Verdicts), markdown(check.Subject))
		if len(check.Figures) > 0 {
			page.WriteString("\n| Figure | Meaning |\n|---|---|\n")
		}
		for _, figure := range check.Figures {
			fmt.Fprintf(&page, "| `%s` | %s |\n", figure.Name, markdown(figure.Meaning))
		}
	}
	wantFile(t, "docs/checks.md", page.String()+flagsSection(t))
}

// flagsSection is the help of the plugin and of the commands whose flags the others do not share.
func flagsSection(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	build := exec.Command("go", "build", "-o", dir, "./cmd/podtriage", "./cmd/kubectl-podtriage")
	build.Dir = root
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	section := "\n## Flags\n"
	for _, command := range []string{"kubectl-podtriage", "podtriage", "podtriage lint", "podtriage show", "podtriage diff"} {
		words := strings.Fields(command + " --help")
		help := exec.Command(filepath.Join(dir, words[0]), words[1:]...)
		help.Env = []string{} // no COLUMNS or colour of the caller's
		text, err := help.Output()
		if err != nil {
			t.Fatalf("%s: %v", command, err)
		}
		section += fmt.Sprintf("\n### %s\n\n```\n%s```\n", strings.Replace(command, "-", " ", 1), text)
	}
	return section
}
