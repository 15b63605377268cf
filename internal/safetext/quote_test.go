package safetext

import (
	"strings"
	"testing"
)

// In each line § is a secret that no variable holds, and «» marks what must stay readable.
var linesWithSecrets = []string{
	// Commands.
	"«could not run» impdp billing/§@warehouse", "«Command failed: mongosh» -u root -p § --quiet", "«cmd: vault-login» ops §",
	"«Command '['psql'», '-w', '§']' «timed out after 5 seconds»", "«exit status 2»: [backup -k§ now]", "«running sync» --pin=§ «failed»",
	"«Command failed»: wget --user ops:§ «http://files:8080/»a", `«spawn error» {"spawnargs":["-c","§"]}`, "«sent» AUTH default §",
	"«ERR wrong number of arguments» for 'hello', got: '3' '§'", "«ALTER ROLE» ops WITH PASSWORD '§' «failed»", "«sqlcmd» -U sa -P§",
	// Calls, lists and structs.
	"#2 «/srv/lib/Mail.php(88): Smtp->open»('mail', 'ops', '§')", "«TypeError in dial»(§, 25)", "«no route with» creds=('ops', '§')",
	"«open failed»: &{broker 5672 ops § false}", "«bad config» {Host:broker Phrase:§}", "«rejected» [ops § 3]",
	`«Client»(region="eu", seed="§")`,
	`{"«sent»":[["X-Tenant","§"]],"«error":"upstream said no»"}`, `{"«argv»":["§"]}`, `{"webhook":"§","«db":"down»"}`,
	// URLs.
	"«PUT https://push.example.net/»v3/§/send «gave 403»", `«Get "https://geo.example.net/»find?city=x&k=§"«: i/o timeout»`,
	"«Max retries exceeded with url: /hooks/»ops/§ (Caused by x)", `"«GET /reset»?t=§ «HTTP/1.1" 500»`, "«dial» amqp://ops:§@«broker:5672»",
	"«no answer from push.example.net/»§", "«dial» ops:§@tcp(db:3306)/shop", "«redirect» to=amqp%3A%2F%2Fapp%3A§%40broker",
	"«POST /data/»§ «failed»", "«GET /»§/send «failed»", "«impdp» billing/§ «failed»", "«at Pool.open» (ops, §)",
	// Clauses about a credential.
	"«the access key» § «was revoked»", "«Wrong signing secret given»: §", "«invalid token» §: «expired»", "§ «is not a valid API key»",
	"«mail: login failed» for ops with §", "«cannot parse» db:5432:orders:ops:§", "«ldap» rootpw §", "«kafka.sasl.user.info»=ops:§",
	"«Authorization»: Basic §", "<«password»>§</password>", "- name: «API_TOKEN»\n  value: §\n", "<td>«DB_PASSWORD»</td>\n<td>§</td>",
	"{&quot;«pwd»&quot;:&quot;§&quot;}", "\x1b[1;31m«db_password»\x1b[0m=§", `{"msg":"«bad login» {\"pw\":\"§\"}"}`, `{"«access_token»":"§`,
	`{"secret":{"v":"§","«status":"locked»"}}`, `[{"name":"«DB_PASSWORD»","value":"§"}]`, "\"«password»\":\n  \"§\"",
}

func TestQuoteHidesSecretsByPosition(t *testing.T) {
	secrets := []string{"marmalade", "tulip", "Zebra", "hunter2", "velvet-otter-lagoon", "K9x!mq#77z", "83920175",
		"dGhlIHNlY3JldA==", "f3a9c1e07b5d4428"}
	unmark := strings.NewReplacer("«", "", "»", "")
	for _, line := range linesWithSecrets {
		for _, secret := range secrets {
			got := Quote(fill(unmark.Replace(line), secret), nil)
			if strings.Contains(got, secret[:4]) || strings.Contains(got, secret[len(secret)-4:]) {
				t.Errorf("%s shows in %q", secret, got)
			}
			for _, part := range strings.Split(line, "«")[1:] {
				if readable, _, _ := strings.Cut(part, "»"); !strings.Contains(got, readable) {
					t.Errorf("with %s, %q is lost from %q", secret, readable, got)
				}
			}
		}
	}
}

func TestQuoteKeepsReasons(t *testing.T) {
	for _, text := range []string{
		"database: connection refused", "inventory: token expired", "status: NOT_SERVING", "naïve 日本語", "[-]etcd failed: reason withheld",
		"RuntimeError: -MISCONF Redis is configured to save RDB snapshots, but it's currently unable to persist to disk.",
		`{"status":"DOWN","components":{"auth":{"status":"UP"},"ledger":{"status":"DOWN","details":{"error":"Ledger shard is rebalancing"}}}}`,
		`{"healthy":false,"failing":["geocoder","mailer"],"token":"expired","kafka":"unreachable"}`,
		"dial tcp 10.96.0.7:5432: connect: connection refused", "dial tcp auth:8080: i/o timeout",
		"lookup ledger.shop.svc on 10.96.0.10:53: no such host",
		`psycopg2.errors.UndefinedTable: relation "invoices" does not exist`, "KeyError: 'customer_id'",
		"[Errno 28] No space left on device: '/data/uploads/a.tmp'",
		"java.sql.SQLTransientConnectionException: HikariPool-1 - Connection is not available, request timed out after 30000ms.",
		"ConnectionError(MaxRetryError('Connection aborted by the remote end'))", "Error: connect ECONNREFUSED 127.0.0.1:6379",
		"TypeError: Cannot read properties of undefined (reading 'sku')", "x509: certificate has expired or is not yet valid",
		"2031-04-05T06:07:08.123Z ERROR [checkout] rpc error: code = Unavailable desc = no healthy upstream",
		"connect() failed (111: Connection refused) while connecting to upstream", "<html><title>502 Bad Gateway</title></html>",
		`duplicate key value violates unique constraint "orders_pkey"`, `level=error msg="charge declined"`, `{"disk":{"free":10737418240}}`,
		"password authentication failed", "SQLSTATE[HY000] [2002] Connection refused in /srv/www/Db.php:14", `"GET /orders HTTP/1.1" 503 19`,
	} {
		if got := Quote(text, nil); got != text {
			t.Errorf("Quote changed\n%s to\n%s", text, got)
		}
	}
}

func TestQuoteHidesTokensAndPassphrases(t *testing.T) {
	for text, want := range map[string]string{
		"refused ghp_16C7e42F292c6912E7710c838347Ae178B4a twice": "refused *** twice",
		"no order 3f2c1a9e-77b0-4c11-9d3e-0a1b2c3d4e5f here":     "no order *** here",
		"got wJalrXUtnFEMIKbPxRfiCY and qzkxwvhtrp":              "got *** and ***",
		"no mail to ada@example.com":                             "no mail to ***",
		"password=default port 1":                                "password=*** port 1",
		`{"passphrase":"open the gate","db":"down"}`:             `{"passphrase":"***","db":"down"}`,
		"unlock('velvet otter lagoon')":                          "unlock('*** *** ***')",
	} {
		if got := Quote(text, nil); got != want {
			t.Errorf("Quote(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestQuoteHidesTheValuesOfSecretVariables(t *testing.T) {
	var secrets Secrets
	for name, value := range map[string]string{
		"MAIL_PASSWORD": "marmalade\n", "DATABASE_URL": "postgres://shop:blue%20moon@db/orders", "PIN_SECRET": "fern",
		"DB_HOST": "database", "USE_AUTH": "true", "PWD": "/srv/shop",
	} {
		secrets = secrets.WithVariable(name, value)
	}
	const text = "database said marmalade, xmarmaladex, blue moon and fern; inferno is true in /srv/shop"
	if got, want := Quote(text, secrets), "database said ***, x***x, *** and ***; inferno is true in /srv/shop"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// The rate must not fall with the size, whatever the text repeats.
func BenchmarkQuote(b *testing.B) {
	secrets := Secrets{}.With("marmalade", "velvet otter lagoon")
	for _, unit := range []string{"a:", "[a ", `"a `, "dial tcp 10.0.0.1:80: connection refused\n"} {
		text := strings.Repeat(unit, 10<<10/len(unit))
		b.Run(unit, func(b *testing.B) {
			for b.Loop() {
				Quote(text, secrets)
			}
		})
	}
}

func TestOnlyTheKeyOpensSealedSecrets(t *testing.T) {
	key := NewSealKey()
	sealed, err := Secrets{}.With("marmalade").Seal(key.Public())
	if err != nil {
		t.Fatal(err)
	}
	if secrets, err := key.Open(sealed); err != nil || secrets.Hide("no marmalade") != "no ***" {
		t.Errorf("opened %v, %v", secrets, err)
	}
	if _, err := NewSealKey().Open(sealed); err == nil {
		t.Error("another key opened them")
	}
}
