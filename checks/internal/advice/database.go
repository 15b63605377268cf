package advice

import (
	"slices"
	"strings"

	"podtriage/checks/internal/shared/network"
	"podtriage/probes/record"
)

// Database is a kind of server whose own view tells who holds up its other clients.
type Database struct {
	Name      string
	processes []string
	port      int
	// sentence introduces query, which only reads. client is the command that takes it.
	sentence, client, query string
}

func databases() []Database {
	return []Database{{
		Name: "PostgreSQL", processes: []string{"postgres", "postmaster"}, port: 5432,
		sentence: "This shows the sessions that hold the locks", client: "psql -h 127.0.0.1 -U postgres -c",
		query: "select pid, state, now()-xact_start age, query from pg_stat_activity " +
			"where pid in (select unnest(pg_blocking_pids(pid)) from pg_stat_activity)",
	}, {
		Name: "MySQL", processes: []string{"mysqld", "mariadbd"}, port: 3306,
		sentence: "This shows who holds the row and table locks", client: `mysql -u root -p"$MYSQL_ROOT_PASSWORD" -E -e`,
		query: "select * from sys.innodb_lock_waits; select * from sys.schema_table_lock_waits",
	}, {
		Name: "Redis", processes: []string{"redis-server", "valkey-server"}, port: 6379,
		sentence: "This shows each client's command, with flags=b for those that are blocked", client: "redis-cli",
		query: "CLIENT LIST",
	}}
}

// AppDatabase gives the database server that the app is, if it is one.
func AppDatabase(s *record.Snapshot) (Database, bool) {
	for _, database := range databases() {
		isServer := s.App != nil && slices.Contains(database.processes, s.App.Name)
		if isServer || database.Name == "PostgreSQL" && s.Vitals != nil && s.Vitals.Database != nil {
			return database, true
		}
	}
	return Database{}, false
}

// HolderStep is the command that asks the app, which is that server. podtriage never runs it.
func (d Database) HolderStep(s *record.Snapshot) string {
	line := d.client + ` "` + d.query + `"`
	if d.Name == "Redis" { // it takes each word as an argument
		line = d.client + " " + d.query
	}
	if !InDebugContainer(s) {
		return Step(s, d.sentence, Here.Tool(line))
	}
	if strings.Contains(d.client, "$") { // the password stays in the container
		return Step(s, d.sentence, ExecInShell(line))
	}
	return Step(s, d.sentence, Exec(line))
}

// peerHolderStep is the query for a peer that has a database's usual port. It is empty for any other.
func peerHolderStep(address string) string {
	for _, database := range databases() {
		if database.port == int(network.Port(address)) {
			return "If it is " + database.Name + ", a lock may hold these calls. " + database.sentence + ":" + Literal(database.query)
		}
	}
	return ""
}
