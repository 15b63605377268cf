package app

import (
	"regexp"
	"slices"
	"strings"

	"podtriage/probes/internal/kernel/procfs"
	"podtriage/probes/record"
)

// sessionTitle matches "postgres: USER DATABASE HOST(PORT) ACTIVITY", with [local] for a Unix socket.
var sessionTitle = regexp.MustCompile(`^postgres: .* (?:\S+\(\d+\)|\[local\]) ([A-Za-z() ]+)$`)

// maxStatements bounds the kinds that are recorded.
const maxStatements = 5

// postgresSessions counts PostgreSQL's lock waits. A backend sleeps in epoll for a lock just as for its client, so only its title tells.
type postgresSessions struct {
	summary          record.Database
	readings, waited int
}

func (p *postgresSessions) read(proc procfs.FS, family []procfs.Stat) {
	var titles []string
	for _, stat := range family {
		if stat.Name == "postgres" || stat.Name == "postmaster" {
			title, _ := proc.Process(stat.PID).Cmdline() // it may have ended
			titles = append(titles, strings.TrimSpace(strings.Join(title, " ")))
		}
	}
	if len(titles) > 0 {
		p.add(titles)
	}
}

func (p *postgresSessions) add(titles []string) {
	var now record.Database
	for _, title := range titles {
		match := sessionTitle.FindStringSubmatch(title)
		if match == nil {
			continue
		}
		now.Sessions++
		statement, waits := strings.CutSuffix(match[1], " waiting")
		if strings.HasPrefix(statement, "idle in transaction") {
			now.IdleInTransaction++
		}
		if waits {
			now.Waiting++
		}
		if waits && !slices.Contains(now.Statements, statement) && len(now.Statements) < maxStatements {
			now.Statements = append(now.Statements, statement)
		}
	}
	p.readings++
	p.waited += now.Waiting
	now.Sessions = max(now.Sessions, p.summary.Sessions)
	p.summary.Sessions = now.Sessions
	if now.Waiting >= p.summary.Waiting {
		p.summary = now
	}
	p.summary.WaitingMean = float64(p.waited) / float64(p.readings)
}

// record is nil for any other app.
func (p *postgresSessions) record() *record.Database {
	if p.readings == 0 {
		return nil
	}
	return new(p.summary)
}
