package safetext

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

// In these forms § is the secret. Each must come out with *** in its place.
var (
	secretCommands = []string{
		"redis-cli -h mysql -p 6379 -a § ping", "/usr/bin/redis-cli --no-auth-warning --pass § ping",
		"timeout 3 valkey-cli -a § ping", "redis-cli -u redis://default:§@localhost:6379 ping", "redis-cli auth §",
		"mysql -uroot -p§ -e status", "mysqladmin ping -p§", "gosu mysql mariadb-admin -p§ ping", "mysql --password=§",
		"mongosh -u root -p § --quiet", "sqlcmd -U sa -P §", "ldapsearch -x -w §",
		"mosquitto_sub -p 1883 -P §", //nolint:misspell // the broker's name
		"check --token §", "check --api-key=§", "check -password §", "check -u admin -p §", "influx ping -t §",
		"env PGPASSWORD=§ psql", "env REDISCLI_AUTH=§ redis-cli ping", "env MYSQL_PWD=§ mysql", "java -Ddb.password=§ Check",
		"curl -u admin:§ localhost", "curl -fsSu admin:§ localhost", "curl -uadmin:§ localhost", "curl --user admin:§ localhost",
		"curl -HX-Api-Key:§ localhost", "curl -b § localhost", "curl https://§@example.com/", "etcdctl --user=root:§ endpoint health",
		"wget --header=X-Auth-Token:§ localhost", "rabbitmqctl authenticate_user § §", "sqlplus -s system/§",
		"smbclient -L localhost -U backup%§", "check root:§@localhost/db", "rabbitmq-diagnostics --erlang-cookie § ping",
	}
	secretScripts = []string{
		`redis-cli -a "§" ping | grep PONG`, `[ "$(redis-cli -a § ping)" = PONG ]`, "x=`mysql -p'§'`; echo $x",
		`redis-cli -h $(hostname) -a § ping`, "redis-cli \\\n -a § \\\n ping", `mkdir -p /x && mysql 2>&1 -p§`,
		`curl -H "Authorization: Bearer §" localhost`, `curl -H 'Cookie: §' 'localhost/?a=1&token=§&b=2'`,
		`PGPASSWORD=§ psql -c 'select 1'`, `export DB_PASSWORD='§'; check`, `bash -c "redis-cli -a § ping"`, `psql "host=db password=§ user=app"`,
		`curl -d '{"password": "§"}' localhost`, `echo "AUTH §" | nc localhost 6379`, `$REDIS_CLI -a § ping`,
		`${TOOL:-redis-cli} -a § ping`, `$TOOL -h db -p 6379 -a § ping`, `$(which redis-cli) -a § ping`,
	}
	secretTexts = []string{
		`{"db":"down","password":"§","n":1}`, `{"apiKey": "§"}`, `{\"secret\":\"§\"}`, `{"tokens":1,"access_token":"§`,
		"user=app password=§ host=db", "Server=db;Pwd=§;Port=1", "db_password: §\nhost: db",
		`Get "https://app:§@db:5432/x?sig=§&page=2": EOF`, "Authorization: Basic §\r\nHost: a", "sent Bearer § to it",
		"dial app:§@tcp(db:3306)/shop failed", "'password' => '§'", `{"credentials":[§]}`, "a,redis://:§@a,amqp://u:§@b",
	}
)

func fill(form, secret string) string { return strings.ReplaceAll(form, "§", secret) }

func TestMaskHidesSecretsInEveryForm(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	const alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.+%"
	secrets := []string{"hunter2", "s3cret", "my-password1", "Token_1"}
	for range 100 {
		secret := []byte("x7")
		for range 4 + random.IntN(30) {
			secret = append(secret, alphabet[random.IntN(len(alphabet))])
		}
		secrets = append(secrets, string(secret))
	}
	for _, secret := range secrets {
		check := func(got, want string) {
			t.Helper()
			if want = fill(want, masked); got != want {
				t.Fatalf("with secret %q:\n got %s\nwant %s", secret, got, want)
			}
		}
		for _, form := range secretCommands {
			check(MaskCommand(strings.Fields(fill(form, secret))), form)
			check(MaskCommand([]string{"sh", "-c", fill(form, secret)}), "sh -c '"+form+"'")
		}
		for _, form := range secretScripts {
			check(MaskCommand([]string{"sh", "-c", fill(form, secret)}), "sh -c "+quoteWord(form))
		}
		for _, form := range secretTexts {
			check(MaskText(fill(form, secret)), form)
		}
	}
}

func TestMaskCommand(t *testing.T) {
	for _, tc := range []struct {
		argv []string
		want string
	}{
		{nil, ""},
		{[]string{"echo", "", "a b", "it's", "it's $x"}, `echo '' 'a b' "it's" 'it'\''s $x'`},
		{[]string{"redis-cli", "-a", "two words; $and 'more'"}, "redis-cli -a ***"},
		{[]string{"redis-cli", "-a", "-dash"}, "redis-cli -a ***"},
		{[]string{"redis-cli", "-a", "$ecret"}, "redis-cli -a ***"},
		{[]string{"redis-cli", "-a"}, "redis-cli -a"},
		{[]string{"mysql", "-ppassword", "db"}, "mysql -p*** db"},
		{[]string{"mysql", "-pa=b"}, "mysql -p***"},
		{[]string{"env", "DB_PASS=a b&c", "check"}, "env DB_PASS=*** check"},
		{[]string{"sh", "-c", `mysql -pa\ b\;c -e x`}, "sh -c 'mysql -p*** -e x'"},
		{[]string{"sh", "-c", `redis-cli -a "${REDIS_PASSWORD:-fallback}"`}, `sh -c 'redis-cli -a "***"'`},
		{[]string{"sh", "-c", `redis-cli -a 'cut sho`}, `sh -c "redis-cli -a '***"`},
	} {
		if got := MaskCommand(tc.argv); got != tc.want {
			t.Errorf("MaskCommand(%q) = %s, want %s", tc.argv, got, tc.want)
		}
	}
}

func TestMaskLeavesHarmlessInputAlone(t *testing.T) {
	for _, line := range []string{
		"redis-cli -p 6379 ping", "mkdir -p /tmp/x", "ls -a /", "pg_isready -U postgres -p 5432 -h mysql", "mysql -P 3306 -h db",
		"check --password-file /run/secrets/db", "psql --no-password db", "curl -fsS http://auth:8080/healthz", "ps -u app -p 1",
		"grpc_health_probe -addr=:50051", "cat /var/run/secrets/token", "mongosh --authenticationDatabase admin", "nc -z auth 80",
	} {
		if got := MaskCommand(strings.Fields(line)); got != line {
			t.Errorf("MaskCommand changed %s to %s", line, got)
		}
	}
	for _, script := range []string{`redis-cli -a "$REDIS_PASSWORD" ping`, `MYSQL_PWD=${ROOT_PASSWORD} mysql`, "mysql -e x; mkdir -p /x"} {
		if got, want := MaskCommand([]string{"sh", "-ec", script}), "sh -ec '"+script+"'"; got != want {
			t.Errorf("MaskCommand changed %s to %s", want, got)
		}
	}
	for _, text := range []string{
		`{"status":"DOWN","auth":{"status":"UP"},"token":"expired"}`, "bearer token missing", "Basic authentication required",
		"dial tcp auth:8080: connection refused", "password authentication failed for user app", "write to ops@example.com",
		"http://[::1]:80/users/@me?page=2", "postgres://app@db/shop", "app:1.2@sha256:abc", "(using password: YES)", "naïve 日本語",
		`{"auth":{"details":{"host":"idp"}}}`, "password:\nhost: db", "<tr><th>Password</th></tr><tr><td>db</td>",
		"<td>token</td><td>expired</td>",
	} {
		if got := MaskText(text); got != text {
			t.Errorf("MaskText changed %s to %s", text, got)
		}
	}
}

func TestMaskTextHidesIssuedTokens(t *testing.T) {
	for _, prefix := range []string{"eyJhbGciOiJub25lIn0.e30.", "ghp_", "AKIA"} {
		if got := MaskText("bad " + prefix + strings.Repeat("A", 16) + " here"); got != "bad *** here" {
			t.Errorf("a token that starts with %s gave %s", prefix, got)
		}
	}
}

func TestMaskURL(t *testing.T) {
	for address, want := range map[string]string{
		"http://db:80/healthz?full=1":                     "http://db:80/healthz?full=1",
		"https://u:p@db/x?key=k&a=1#id_token=t":           "https://u:***@db/x?key=***&a=1#id_token=***",
		"http://u:p/a#s s@db/":                            "http://u:***@db/",
		"http://u:p@ss/word@db/":                          "http://u:***@db/",
		"http://u:12/34@db/":                              "http://u:***@db/",
		"http://u:%zz@db:port/?api%5Fkey=a b&c=d":         "http://u:***@db:port/?api%5Fkey=***&c=d",
		"https://chat/hooks/v2/x9Kq27Lm/send?id=a81Bc93d": "https://chat/hooks/v2/***/send?id=***",
		"u:p@db:80":                    "u:***@db:80",
		"/healthz?X-Amz-Signature=abc": "/healthz?X-Amz-Signature=***",
	} {
		if got := MaskURL(address); got != want {
			t.Errorf("MaskURL(%s) = %s, want %s", address, got, want)
		}
	}
}

func TestMaskHeader(t *testing.T) {
	for _, tc := range [][3]string{
		{"Authorization", "Bearer abc", "Bearer ***"}, {"authorization", "abc def", "***"}, {"Cookie", "a=1; b=2", "***"},
		{"X-API-Key", "abc", "***"}, {"Host", "auth:80", "auth:80"}, {"Location", "https://a/?token=b", "https://a/?token=***"},
	} {
		if got := MaskHeader(tc[0], tc[1]); got != tc[2] {
			t.Errorf("MaskHeader(%s, %s) = %s, want %s", tc[0], tc[1], got, tc[2])
		}
	}
}

func TestMaskMongoLogin(t *testing.T) {
	got := MaskCommand([]string{"sh", "-c", `mongosh --eval "db.getSiblingDB('admin').auth('root', 'hunter2'); db.stats()"`})
	if strings.Contains(got, "hunter2") || !strings.Contains(got, "db.stats()") {
		t.Errorf("got %s", got)
	}
}

func FuzzMask(f *testing.F) {
	for _, forms := range [][]string{secretCommands, secretScripts, secretTexts} {
		for _, form := range forms {
			f.Add(fill(form, "hunter2"))
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		shown := []string{Quote(text, nil), MaskText(text), MaskURL(text), MaskHeader("Via", text), MaskCommand([]string{text}),
			MaskCommand(strings.Fields(text))}
		for _, out := range shown {
			if utf8.ValidString(text) && !utf8.ValidString(out) {
				t.Errorf("masking %q split a character: %q", text, out)
			}
		}
		if got := MaskCommand([]string{"redis-cli", "-a", "x" + text}); got != "redis-cli -a ***" {
			t.Errorf("the password %q shows in %s", "x"+text, got)
		}
	})
}

// The rate must not fall with the size, whatever the text repeats.
func BenchmarkMaskRepetitiveInput(b *testing.B) {
	for _, unit := range []string{"a://", "token=", "a:@", "( ", "<token>", "bearer ", `token:"`, "token:[", "cookie:", "token:{",
		"token</td><"} {
		for _, size := range []int{8 << 10, 128 << 10} {
			argv := []string{"sh", "-c", strings.Repeat(unit, size/len(unit))}
			b.Run(fmt.Sprintf("%q/%d", unit, size), func(b *testing.B) {
				b.SetBytes(int64(size))
				for b.Loop() {
					MaskCommand(argv)
				}
			})
		}
	}
}
