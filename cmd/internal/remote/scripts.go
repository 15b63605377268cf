package remote

import "podtriage/cmd/internal/cli"

// The exit codes of the scripts.
const (
	// unfitCode is for an image that lacks a tool or a place for the binary.
	unfitCode   = 97
	damagedCode = 98
	// killedCode is the end of a kubectl exec whose container ended first, as after a short run.
	killedCode = 137
)

// imageCallFile is where podtriage's own image gets its call.
const imageCallFile = "/tmp/podtriage.call"

// The scripts are for any POSIX shell, and run only in the debug container.
const (
	// findFile sets f to the binary's place. /dev and /dev/shm will not do: their files take the pod's memory for good.
	findFile = `for d in /tmp /var/tmp "$HOME" ""; do f=$d/podtriage; ` +
		`{ true >>"$f" && { [ -x "$f" ] || chmod 700 "$f"; }; } 2>/dev/null && [ -x "$f" ] && break; f=; done; ` +
		`[ -n "$f" ] || exit 97; `

	// waitScript is the container's command. It waits one minute for an upload to start, and five for its end.
	waitScript = findFile + `for t in tee wc sleep; do command -v $t >/dev/null || exit 97; done; ` +
		`trap 'true >"$f"; exit 0' TERM; n=0; until [ -e "$f.run" ]; do [ -s "$f" ] || n=$((n+4)); n=$((n+1)); ` +
		`[ $n -gt 1500 ] && echo "podtriage was never handed in" && exit 3; sleep 0.2 2>/dev/null || { sleep 1; n=$((n+20)); }; done; ` +
		`exec "$f" ` + cli.CallFileFlag + `"$f.call"`

	// readCall passes the first line of its input on.
	readCall = `umask 077; IFS= read -r call && printf '%s\n' "$call"`

	// receiveScript stores the call and the binary. $1 lists the binary's MD5, SHA-256 and size: the cheapest checksum that
	// the image has is worked out as the bytes come, so that it is paced with them. Further arguments are a command to run first.
	receiveScript = findFile + readCall + ` >"$f.call" || exit 98; ` +
		`for sum in md5sum sha256sum "wc -c"; do $sum </dev/null >/dev/null 2>&1 && break; done; ` +
		`want=$1; shift; got=$({ tee "$f" || echo; } | $sum); got=$(echo ${got%-}); ` +
		`case " $want " in *" $got "*) ;; *) exit 98 ;; esac; [ $# = 0 ] || exec "$f" "$@"; true >"$f.run"`

	runScript  = findFile + `true >"$f.run"`
	callScript = readCall + ` >` + imageCallFile

	// stopScript signals the debug container's own processes: those with its mount namespace and its root.
	stopScript = `for p in /proc/[0-9]*; do [ "$p/ns/mnt" -ef /proc/self/ns/mnt ] && [ "$p/root" -ef / ] && ` +
		`[ "$p" != /proc/$$ ] && kill "${p#/proc/}"; done 2>/dev/null; true`
)

func shellCommand(script string, args ...string) []string {
	return append([]string{"sh", "-c", script, "podtriage"}, args...)
}
