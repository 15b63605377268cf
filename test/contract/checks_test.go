package contract

import (
	"fmt"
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
	page.WriteString("# Checks\n\n<!-- Generated from the table of checks by: go test ./test/contract -update -->\n\n" +
		"`podtriage explain ID` prints the same text. [The report](report.md) explains statuses and fields.\n\n" +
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
	wantFile(t, "docs/checks.md", page.String())
}
