package incidents

import (
	"fmt"
	"path/filepath"
	"slices"
)

const goApp = "./test/incidents/testdata/goapp"

// A program is a container's command, as a shell runs it in a copy of testdata.
// Each server there listens on port 8080, and answers /ROUTE/MILLISECONDS, or several such steps in a row.
type program struct {
	setUp   string // shell commands that come first
	command string
	tools   []string // without which the test skips
	ownTmp  bool     // otherwise it shares the machine's /tmp
}

func python(args string) program {
	return program{command: "python3 " + args, tools: []string{"python3"}}
}

func pythonOf(version string) program {
	return program{command: "python" + version + " server.py", tools: []string{"python" + version}}
}

func node() program {
	return program{command: "node server.js", tools: []string{"node"}}
}

func golang(args string) program {
	return program{command: `"$GOAPP" ` + args}
}

func ruby(workers int) program {
	return program{command: fmt.Sprint("ruby server.rb ", workers), tools: []string{"ruby"}}
}

// java compiles the source as it starts. The flags halve the CPU time that this takes.
func java(workers int) program {
	return program{
		command: fmt.Sprint("java -Xmx96m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC Server.java ", workers),
		tools:   []string{"java", "javac"},
	}
}

// phpFPM has 3 workers on the Unix socket app.sock.
func phpFPM() program {
	tool := "php-fpm"
	// Debian puts the version in the name.
	if versions, _ := filepath.Glob("/usr/sbin/php-fpm*"); len(versions) > 0 {
		tool = versions[0]
	}
	return program{command: tool + ` -n -F -R -p "$PWD" -y fpm.conf`, tools: []string{tool}}
}

// after runs a shell command first.
func (p program) after(command string) program {
	p.setUp += command + "\n"
	return p
}

// beside runs another program in the same container.
func (p program) beside(other program) program {
	p.tools = slices.Concat(p.tools, other.tools)
	return p.after(other.command + " &")
}

// behindNginx puts a proxy on port 8080. The directive tells it how to reach the app.
func (p program) behindNginx(directive string) program {
	nginx := program{command: `nginx -e stderr -p "$PWD" -c nginx.conf`, tools: []string{"nginx"}}
	return p.after(fmt.Sprintf("echo '%s;' >upstream.conf", directive)).beside(nginx)
}
