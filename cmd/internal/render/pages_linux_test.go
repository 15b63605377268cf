package render_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/launcher"
	"github.com/go-rod/rod/lib/proto"

	"podtriage/checks/report"
	"podtriage/cmd/internal/render"
	"podtriage/test/testlab"
)

// The sizes are in CSS pixels. A4 is without its margins.
const (
	phoneWidth, phoneHeight = 390, 664
	deskWidth, deskHeight   = 1280, 800
	a4Width                 = 700
)

// TestPagesInABrowser starts one browser for all its cases, as that is the slow part.
func TestPagesInABrowser(t *testing.T) {
	testlab.Slow(t)
	chromium := testlab.NeedTool(t, "chromium")
	if !testlab.Isolate(t) {
		return
	}
	home := t.TempDir()
	process := launcher.New().Bin(chromium).Leakless(false).NoSandbox(os.Geteuid() == 0).UserDataDir(filepath.Join(home, "profile")).
		Env(testlab.Path, "HOME="+home).Set("disable-gpu").Set("disable-quic").Set("disable-component-update")
	browser := rod.New().ControlURL(process.MustLaunch()).NoDefaultDevice().MustConnect()
	defer process.Cleanup()
	defer browser.MustClose()

	for name, test := range map[string]func(*tab){
		"foreign text": foreignTextStaysText, "fleet": aFleetOpensEachPod, "timeline": theTimelineTakesKeysAndTouch,
		"sidecar": lanesAreThoseOfTheContainerAtFault, "healthy": aHealthyPageSaysWhatItLeftOut,
		"commands": commandsSurviveAPhoneAndPaper, "charts": chartsShareOneAxis, "flame": theFlameGraphIsToScale,
	} {
		t.Run(name, func(t *testing.T) {
			page := browser.MustPage().Timeout(2 * time.Minute).WithPanic(func(failure any) { t.Fatal(failure) })
			defer page.MustClose()
			test(&tab{T: t, Page: page})
		})
	}
}

// tab is one case's page in the browser.
type tab struct {
	*testing.T
	*rod.Page
	strayRequests []string
}

func (t *tab) show(rep report.Report, width, height int) {
	t.Helper()
	var page strings.Builder
	if err := render.Write(&page, render.FormatHTML, rep, render.Style{}); err != nil {
		t.Fatal(err)
	}
	t.open(page.String(), width, height)
}

// open returns when the page and all that it asks for have loaded. A narrow screen is a touch screen.
func (t *tab) open(page string, width, height int) {
	t.Helper()
	t.strayRequests = nil
	stray := make(chan string, 100)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/":
			_, _ = io.WriteString(w, page)
		case "/favicon.ico": // the browser's own idea
		default:
			stray <- r.URL.Path
		}
	}))
	t.Cleanup(server.Close)
	t.MustSetViewport(width, height, 1, width == phoneWidth)
	t.must(proto.EmulationSetTouchEmulationEnabled{Enabled: width == phoneWidth}.Call(t.Page))
	t.MustNavigate(server.URL).MustWaitLoad()
	for len(stray) > 0 {
		t.strayRequests = append(t.strayRequests, <-stray)
	}
}

func (t *tab) must(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// visible is the text that a reader sees in the first element that matches.
func (t *tab) visible(selector string) string {
	return strings.Join(strings.Fields(t.MustElement(selector).MustText()), " ")
}

func (t *tab) want(selector string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if text := t.visible(selector); !strings.Contains(text, part) {
			t.Errorf("%s lacks %q: %s", selector, part, text)
		}
	}
}

func (t *tab) wantNo(selector string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if text := t.visible(selector); strings.Contains(text, part) {
			t.Errorf("%s has %q: %s", selector, part, text)
		}
	}
}

func (t *tab) box(selector string) *proto.DOMRect { return t.MustElement(selector).MustShape().Box() }

// overflows reports whether an element's content is wider than the element.
func (t *tab) overflows(selector string) bool {
	return t.MustElement(selector).MustEval(`() => this.scrollWidth > this.clientWidth`).Bool()
}
