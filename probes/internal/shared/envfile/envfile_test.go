package envfile

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

const certificate = "CERT=-----BEGIN CERTIFICATE-----\nMIIBszCCAVmgAwIBAgIU\nc2VjcmV0dGFpbA==\n-----END CERTIFICATE-----"

func TestFormats(t *testing.T) {
	simple := []string{"A=1", "B=two words"}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("A=1\r\nB=two words\r\n")
	cases := map[string]struct {
		text string
		want []string
	}{
		"env":                  {"A=1\nB=two words\n", simple},
		"no last line end":     {"A=1\nB=two words", simple},
		"CRLF and BOM":         {"\ufeffA=1\r\nB=two words\r\n", simple},
		"CR":                   {"A=1\rB=two words\r", simple},
		"UTF-16":               {utf16, simple},
		"padded lines":         {"A=1   \n  \nB=two words\t\n", simple},
		"blank lines":          {"\nA=1\n\nB=two words\n\n", simple},
		"kubectl's notice":     {"Defaulted container \"app\" out of: app, proxy\nA=1\nB=two words\n", simple},
		"env -0":               {"A=1\x00B=two words\x00", simple},
		"env -0 and an editor": {"A=1\x00B=two words\x00\n", simple},
		"env -0, lines inside": {"A=1\r\nB=2\x00", []string{"A=1\r\nB=2"}},
		"env, a certificate":   {"A=1\n" + certificate + "\nB=two words\n", []string{"A=1", certificate, "B=two words"}},
		"env, quotes are text": {"PATH=/bin\nHOME=/\nA=\"1\"\nS=x\n# y\nexport Z=1\n",
			[]string{"PATH=/bin", "HOME=/", `A="1"`, "S=x\n# y\nexport Z=1"}},
		"env, an open quote":    {"A='1\nB=2\n", []string{"A='1", "B=2"}},
		"env, two stray quotes": {"A='1\nS_SERVICE_HOST=10.0.0.1\nB=it's\n", []string{"A='1", "S_SERVICE_HOST=10.0.0.1", "B=it's"}},
		"dotenv":                {"# settings\nA=1 # one\n\nexport B=\"two words\"\n", simple},
		"dotenv, spaces":        {"A = 1\nB = 'two words'\n", simple},
		"dotenv, with PATH":     {"PATH=/bin\n\n# the database\nexport A=\"1\"\nB=\"two words\"\n", []string{"PATH=/bin", "A=1", "B=two words"}},
		"dotenv, lines inside":  {"A=\"1\nX=2\"\nB=\"a\\nb\"\n", []string{"A=1\nX=2", "B=a\nb"}},
		"dotenv, set twice":     {"# twice\nA=0\nB=two words\nA=1\n", simple},
		"bash, no value":        {"declare -x A=\"1\"\ndeclare -x OLDPWD\ndeclare -rx B=\"two words\"\n", simple},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			got, err := Parse([]byte(c.text))
			if diff := cmp.Diff(c.want, got); err != nil || diff != "" {
				t.Errorf("error %v, difference:\n%s", err, diff)
			}
		})
	}
}

func TestWhatRealShellsExport(t *testing.T) {
	want := []string{certificate, `QUOTES=it's "quoted" \n $HOME ` + "`id`", "CONTROL=a\tb\x1b[0m", "WIDE=日本語", "EMPTY=", "HASH=a #b"}
	ran := false
	for _, shell := range [][]string{{"sh"}, {"bash"}, {"bash", "--posix"}, {"busybox", "sh"}} {
		if _, err := exec.LookPath(shell[0]); err != nil {
			continue
		}
		ran = true
		cmd := exec.CommandContext(t.Context(), shell[0], append(shell[1:], "-c", "export -p")...)
		cmd.Env = want
		output, err := cmd.Output()
		if err != nil {
			t.Fatal(err)
		}
		got, err := Parse(output)
		for _, entry := range want {
			if !slices.Contains(got, entry) {
				t.Errorf("%v: %q is not in %q (error %v)", shell, entry, got, err)
			}
		}
	}
	if !ran {
		t.Skip("no shell is installed")
	}
}

func TestBadFilesAreRefusedWithoutQuotingThem(t *testing.T) {
	for text, want := range map[string]string{
		"":                                "no variables",
		"# only a comment\n":              "no variables",
		"{\"hunter2\": 1}\n":              "line 1 is not NAME=value",
		"export A=1\nexport B='hunter2\n": "line 2: a quote is never closed",
		"# x\nA=1\nhunter2 here\n":        "line 3: not NAME=value",
		"\x7fELF\x00\x00hunter2":          "binary file",
	} {
		_, err := Parse([]byte(text))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("Parse(%q): %v; want %q", text, err, want)
		}
	}
}

func TestOverwrittenEnviron(t *testing.T) {
	for name, text := range map[string]string{
		"empty":              "",
		"zeroed":             "\x00\x00\x00\x00",
		"spaces":             "        \x00",
		"the end of a title": "r process\x00\x00\x00HOME=/\x00",
		"a scrap":            "al/bin:/usr/bin\x00HOME=/\x00",
	} {
		if _, intact := ParseEnviron(text); intact {
			t.Errorf("%s was taken for intact", name)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"A=1\n" + certificate, "export A='x'\\''y'\nB=$'\\033'", "A=\"x\\\n\"", "A=1\x00"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		environ, err := Parse(data)
		for _, entry := range environ {
			if err != nil || strings.IndexByte(entry, '=') <= 0 {
				t.Errorf("gave %q and %v", entry, err)
			}
		}
	})
}
