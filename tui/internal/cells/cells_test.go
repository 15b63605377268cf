package cells

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/charmbracelet/x/vt"
)

func randomFrame(random *rand.Rand, height int) []Line {
	words := []string{"a", "word", " ", "     ", "注文", "─", "⠶", "\x1b[2J", "\n"}
	lines := make([]Line, height)
	for y := range lines {
		for range random.IntN(8) {
			lines[y] = Join(lines[y], Style(random.IntN(len(codes))).Of(words[random.IntN(len(words))]))
		}
	}
	return lines
}

func TestChangesAloneGiveTheSameScreenAsAWholeFrame(t *testing.T) {
	const width, height = 17, 3
	random := rand.New(rand.NewPCG(1, 2))
	painter, patched := Painter{Colour: true}, vt.NewEmulator(width, height)
	for range 300 {
		frame := randomFrame(random, height)
		_, _ = patched.Write(painter.Paint(frame, width, height))
		fresh := vt.NewEmulator(width, height)
		_, _ = fresh.Write((&Painter{Colour: true}).Paint(frame, width, height))
		for y, row := range strings.Split(patched.String(), "\n") {
			if want := frame[y].Clip(width).String(); strings.TrimRight(row, " ") != strings.TrimRight(want, " ") {
				t.Fatalf("row %d is %q, want %q", y, row, want)
			}
			for x := range width {
				got, want := patched.CellAt(x, y), fresh.CellAt(x, y)
				if (strings.TrimSpace(want.Content) != "" && !got.Style.Equal(&want.Style)) || (want.Width > 0 && got.Style.Bg != want.Style.Bg) {
					t.Fatalf("cell %d of %q is %v, want %v", x, row, got.Style, want.Style)
				}
			}
		}
		if again := painter.Paint(frame, width, height); len(again) > 0 {
			t.Fatalf("an unchanged frame cost %q", again)
		}
	}
}

func TestCombiningMarksStayAndJoinersGo(t *testing.T) {
	got := string(new(Painter).Paint([]Line{Plain.Of("e\u0301\u200dx\ufe0f")}, 10, 1))
	if !strings.HasSuffix(got, "e\u0301x") {
		t.Errorf("painted %q", got)
	}
}

func FuzzAnyTextStaysText(f *testing.F) {
	for _, seed := range []string{"plain", "\x1b]52;c;eA==\a", "注文\u0301", "\u009b2J", "\xff\xfe", "👩‍💻"} {
		f.Add(seed, uint8(5))
	}
	f.Fuzz(func(t *testing.T, text string, width uint8) {
		line := Plain.Of(text)
		if got := line.Left(int(width)).Width(); got != int(width) {
			t.Errorf("%d columns, want %d", got, width)
		}
		painter := Painter{ASCII: true}
		painter.Paint(nil, int(width), 1)
		for _, b := range painter.Paint([]Line{line}, int(width), 1) {
			if b > '~' || (b < ' ' && b != '\x1b') {
				t.Errorf("painted the byte %#x", b)
			}
		}
		if strings.Contains(line.String(), "\x1b") {
			t.Errorf("%q holds an escape", line)
		}
	})
}
