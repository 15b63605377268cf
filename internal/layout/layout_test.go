package layout

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestWrapKeepsUnitsWithTheirNumbersAndCountsWideCharacters(t *testing.T) {
	if got, want := Wrap("it took 458 ms, 日本語 日本語", 12), []string{"it took", "458 ms,", "日本語", "日本語"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWrapCommandBreaksOnlyOutsideQuotes(t *testing.T) {
	const command = `kubectl debug web --custom <(echo '{"a": "b c"}') -- podtriage "x y" a\ b`
	lines := WrapCommand(command, 24)
	want := []string{`kubectl debug web \`, `  --custom <(echo \`, `  '{"a": "b c"}') -- \`, `  podtriage "x y" a\ b`}
	if diff := cmp.Diff(want, lines); diff != "" {
		t.Error(diff)
	}
	if joined := strings.ReplaceAll(strings.Join(lines, "\n"), "\\\n  ", ""); joined != command {
		t.Errorf("the lines join to %s", joined)
	}
}

func TestBlock(t *testing.T) {
	got := Block("Run \x1b[2J this:\n$ podtriage env\n  key:   value", 40)
	want := []Line{{`Run \x1b[2J this:`, Prose}, {"  podtriage env", Command}, {"  key:   value", Literal}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestFoldCommandBreaksALongQuotedWord(t *testing.T) {
	const command = `patch -p '{"spec":{"name":"日本語","periodSeconds":30}}' "$HOME/a/long/path/stays/whole" # it's a note`
	want := []string{
		`patch -p \`, `  '{"spec":{"name":"日本語",'\`, `'"periodSeconds":30}}' \`, `  "$HOME/a/long/path/stays/whole" # it's a note`,
	}
	if diff := cmp.Diff(want, FoldCommand(command, 30)); diff != "" {
		t.Error(diff)
	}
}
