package render_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"podtriage/cmd/internal/render"
	"podtriage/test/testlab"
)

// markup leaves any context that it is put in, and then adds an element, runs a script and makes requests.
const markup = `"'></title></style></text></svg></pre><x-planted></x-planted><img src="/planted/image">` +
	`<link rel="stylesheet" href="/planted/style"><script>document.documentElement.id = "it" + "-ran"</script>`

// visit is what became of a page in the browser.
type visit struct{ element, ran, requested bool }

func TestForeignTextStaysTextInABrowser(t *testing.T) {
	testlab.Slow(t)
	chromium := testlab.NeedTool(t, "chromium")
	if !testlab.Isolate(t) {
		return
	}
	pages := plantedOutputs(t, render.FormatHTML, markup+"\n$ "+markup+"\n  "+markup)
	policy := regexp.MustCompile(`<meta http-equiv="Content-Security-Policy"[^>]*>`)
	// A browser starts slowly, so it gets all the pages as one.
	all := strings.Join(pages, "")
	unguarded := policy.ReplaceAllString(all, "")
	for _, want := range []string{"&lt;x-planted&gt;", `class="lane"`, `class="scatter"`, `class="flame"`, `class="member"`, "<table>", "<details>"} {
		if !strings.Contains(all, want) {
			t.Fatalf("no page has %s", want)
		}
	}
	for _, c := range []struct {
		name, page string
		want       visit
	}{
		{"the escaping holds without the policy", unguarded, visit{}},
		{"the policy holds without the escaping", all + markup, visit{element: true}},
		{"the markup works with neither", unguarded + markup, visit{element: true, ran: true, requested: true}},
	} {
		if got := open(t, chromium, c.page); got != c.want {
			t.Errorf("%s: got %+v, want %+v", c.name, got, c.want)
		}
	}
}

func open(t *testing.T, chromium, page string) visit {
	t.Helper()
	var requested atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/":
			_, _ = io.WriteString(w, page)
		case "/favicon.ico": // the browser's own idea
		default:
			requested.Store(true)
		}
	}))
	defer server.Close()
	home := t.TempDir()
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--user-data-dir=" + home,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	args = append(args, "--dump-dom", server.URL)
	res := testlab.Run(t, testlab.Command{Program: chromium, Args: args, Env: []string{testlab.Path, "HOME=" + home}})
	if !strings.Contains(res.Stdout, "<h1>") {
		t.Fatalf("the browser showed no page: %s", res.Stderr)
	}
	return visit{
		element:   strings.Contains(res.Stdout, "<x-planted"),
		ran:       strings.Contains(res.Stdout, "it-ran"),
		requested: requested.Load(),
	}
}
