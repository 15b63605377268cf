package applog

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

var start = time.Date(2031, 4, 5, 6, 7, 0, 0, time.UTC)

// logOf writes what one request logs ten times, as kubectl logs --timestamps shows it.
func logOf(request string, gap time.Duration) string {
	var log strings.Builder
	for i := range 10 {
		for line := range strings.Lines(request + "\n") {
			fmt.Fprint(&log, start.Add(time.Duration(i)*gap).Format(time.RFC3339Nano), " ", strings.ReplaceAll(line, "§", fmt.Sprint(i)))
		}
	}
	return log.String()
}

func TestAFailureCountsOnceAndIsQuotedByItsReason(t *testing.T) {
	for name, tc := range map[string]struct{ request, reason string }{
		"Python, chained": {`[2031-04-05 06:07:0§] ERROR in app: Exception on /cart [GET]
Traceback (most recent call last):
  File "/srv/a.py", line 4, in cart
    raise CartError(e)
OSError: no route

During handling of the above exception, another exception occurred:

Traceback (most recent call last):
  File "/srv/a.py", line 6, in cart
shop.db.PoolEmpty: no connection left`, "shop.db.PoolEmpty: no connection left"},
		"Java": {"06:07:0§ ERROR [exec-§] c.s.Cart : Request failed\njava.lang.IllegalStateException: no cart\n\tat shop.Cart.get(Cart.java:9)\n" +
			"Caused by: java.sql.SQLException: table is read only\n\t... 12 more", "table is read only"},
		"Node.js":    {"Error: quota is spent\n    at charge (/srv/a.js:3:9) {\n  code: 'E_QUOTA'\n}", "Error: quota is spent"},
		"Go, panic":  {"2031/04/05 http: panic serving 10.0.0.1:4000§: nil map\ngoroutine § [running]:\nmain.cart()\n\t/src/a.go:9 +0x1f\npanic({0x1, 0x2})", "nil map"},
		"Go, slog":   {`time=06:07:0§ level=ERROR msg="no price" sku=§`, "no price"},
		"klog":       {"E0405 06:07:0§.1 1 cart.go:9] no price", "no price"},
		"PHP-FPM":    {"NOTICE: PHP message: PHP Fatal error:  Uncaught Exception: no cart in /srv/a.php:3\nStack trace:\n#0 {main}\n  thrown in /srv/a.php", "no cart"},
		"nginx":      {`2031/04/05 [error] 7#7: *§ no live upstreams while connecting to upstream, request: "GET / HTTP/1.1"`, "no live upstreams"},
		"pino":       {`{"level":50,"time":§,"pid":1,"err":{"type":"Error","message":"quota is spent"},"msg":"charge"}`, "charge: quota is spent"},
		"JSON trace": {`{"levelname":"ERROR","message":"cart","exc_info":"Traceback:\n  File \"a.py\"\nKeyError: 'sku'"}`, "cart: KeyError: 'sku'"},
	} {
		for _, gap := range []time.Duration{time.Second, time.Millisecond} {
			got := Count(logOf(tc.request, gap), start, start.Add(time.Minute))
			if got.Failures != 10 || got.Answers != 0 || got.Commonest.Count != 10 || !strings.Contains(got.Commonest.Text, tc.reason) {
				t.Errorf("%s, every %v: %+v", name, gap, got)
			}
		}
	}
}

func TestAccessLogsAreCountedByStatus(t *testing.T) {
	for _, line := range []string{
		`10.0.0.§ - - [05/Apr/2031:06:07:00 +0000] "GET /error HTTP/1.1" STATUS 512 "-" "curl/8"`,
		`{"level":"info","method":"POST","path":"/cart","status":STATUS,"bytes":503}`,
		"[GIN] 2031/04/05 | STATUS | 1.2ms | 10.0.0.1 | GET \"/cart\"", "GET /cart \x1b[31mSTATUS\x1b[0m 3.1 ms", "Completed STATUS in 4ms",
	} {
		request := strings.ReplaceAll(line, "STATUS", "502") + "\n" + strings.ReplaceAll(line, "STATUS", "200")
		if got := Count(logOf(request, time.Second), start, start.Add(time.Minute)); got.Answers != 20 || got.ServerErrors != 10 || got.Failures != 0 {
			t.Errorf("%s: %+v", line, got)
		}
	}
}

func TestHealthyLinesAreNoFailures(t *testing.T) {
	const request = `synced 5 rows, 0 errors, 0 failed
served error=null failed=false
INFO retrying after error: timed out
WARN cache lookup failed, using the database
{"level":"info","msg":"connection refused, will retry"}
{"level":30,"msg":"ERROR budget is fine"}
10.0.0.1 - - "GET /ready HTTP/1.1" 503 0 "-" "kube-probe/1.34"`
	if got := Count(logOf(request, time.Second), start, start.Add(time.Minute)); got.Failures+got.ServerErrors != 0 {
		t.Errorf("%+v", got)
	}
}

func TestOnlyTheWindowCounts(t *testing.T) {
	got := Count(logOf("ERROR no price", time.Second), start.Add(2500*time.Millisecond), start.Add(6500*time.Millisecond))
	if got.Failures != 4 || got.WindowS != 4 {
		t.Errorf("%+v", got)
	}
}
