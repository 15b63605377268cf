// Package applog finds the failures in a container's log, whatever its format. Its text is not masked.
package applog

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxReadBytes is the start of a line, where its level and its message are.
const maxReadBytes = 2 << 10

var (
	colour     = regexp.MustCompile(`\x1b\[[0-9;]*m`)
	errorWords = regexp.MustCompile(`(?i)(error|exception)\b|` +
		`\b(fatal|panic|emerg|crit(ical)?|failed|refused|denied|timed out|out of memory|too long|too many|no space)\b`)
	// noError says that there was none, as error=null and "0 failed" do.
	noError = regexp.MustCompile(`(?i)\b(no|0|without) ?(error|failed)|\b(error|failed)"?\s*[=:]\s*(null|nil|<nil>|none|false|0\b|"")`)
	// traceFrame is a line inside a stack trace, whose code may speak of errors.
	traceFrame = regexp.MustCompile(`^(\s{2}|\t|#\d+ )|the above exception`)
	// thrown is an exception's class with its message.
	thrown = regexp.MustCompile(`\w*(Error|Exception)\b[^:]{0,40}: \S|panic[: ]|^[a-z_]\w*(\.\w+)+: \S`)
	// varying is a time, a count, an address or an ID.
	varying = regexp.MustCompile(`[0-9a-fA-F-]*[0-9][0-9a-fA-F-]*`)

	// level is a field of JSON or logfmt, a word in capitals or brackets, or the letter that klog starts with.
	level = regexp.MustCompile(`(?i:\b(?:level|level_?name|loglevel|severity|lvl)"?\s*[=:]\s*"?(\w+))` +
		`|\b(TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|SEVERE|CRITICAL|FATAL|DBG|INF|WRN|ERR)\b` +
		`|(?:^|[\[\t])(debug|info|notice|warn|error|crit|alert|emerg|fail)[\]:\t]|^([IWEF])\d{4} `)
	// phpFatal comes inside a notice of PHP-FPM's.
	phpFatal = regexp.MustCompile(`PHP (Fatal|Parse) error`)

	// status is an answer's status in the access log of nginx, Apache and most servers, or of Gin, Rails or PHP's own server.
	status = regexp.MustCompile(`\b(?:GET|HEAD|POST|PUT|PATCH|DELETE) /\S*(?: HTTP/[\d.]+)?\\?"? ([1-5]\d\d)\b` +
		`|\| ([1-5]\d\d) \||\bCompleted ([1-5]\d\d) |\[([1-5]\d\d)\]: [A-Z]+ /`)
	// statusField is an answer's status in a structured line that also has the request's method.
	statusField = regexp.MustCompile(`(?i)(?:status|status_?code|response_code)"?\s*[=:]\s*"?([1-5]\d\d)\b`)
	method      = regexp.MustCompile(`\b(GET|HEAD|POST|PUT|PATCH|DELETE)\b`)
)

// SpeaksOfError reports whether a line mentions an error, at any level, and is no frame of a stack trace.
func SpeaksOfError(line string) bool {
	return !traceFrame.MatchString(line) && errorWords.MatchString(line) && errorWords.MatchString(noError.ReplaceAllString(line, ""))
}

// Shape is the same for lines that differ only in their numbers.
func Shape(line string) string { return varying.ReplaceAllString(strings.TrimSpace(line), "0") }

// isFailure goes by a line's level if it has one, and else by its words.
func isFailure(line string) bool {
	if traceFrame.MatchString(line) {
		return false
	}
	name := strings.ToLower(firstGroup(level, line))
	if name == "" || phpFatal.MatchString(line) {
		return SpeaksOfError(line)
	}
	// pino and bunyan number their levels up to 60, and Monolog from 100.
	if number, err := strconv.Atoi(name); err == nil {
		return number >= 50 && number < 100 || number >= 400
	}
	return slices.Contains([]string{"e", "err", "error", "f", "fail", "fatal", "severe", "crit", "critical", "alert", "emerg", "panic"},
		name)
}

// answerStatus is "" for a line that is not of an access log.
func answerStatus(line string) string {
	if method.MatchString(line) {
		return cmp.Or(firstGroup(status, line), firstGroup(statusField, line))
	}
	if strings.Contains(line, "Completed ") {
		return firstGroup(status, line)
	}
	return ""
}

func firstGroup(pattern *regexp.Regexp, text string) string {
	groups := pattern.FindStringSubmatch(text)
	if groups == nil {
		return ""
	}
	return cmp.Or(groups[1:]...)
}

// Message is the message and the error of a JSON line, without its other fields. Any other line is its own message.
func Message(line string) string {
	var entry struct {
		Msg, Message, Event   errorText
		Error, Err, Exception errorText
		ExcInfo               errorText `json:"exc_info"`
		StackTrace            errorText `json:"stack_trace"`
	}
	if json.Unmarshal([]byte(line), &entry) != nil {
		return line
	}
	message := string(cmp.Or(entry.Msg, entry.Message, entry.Event))
	cause := string(cmp.Or(entry.Error, entry.Err, entry.Exception, entry.ExcInfo, entry.StackTrace))
	if message == "" || strings.Contains(cause, message) {
		return cmp.Or(cause, line)
	}
	return strings.TrimSuffix(message+": "+cause, ": ")
}

// errorText is one line from a JSON string, which may be a stack trace, or from an object with a message.
type errorText string

// UnmarshalJSON leaves any other value empty.
func (t *errorText) UnmarshalJSON(data []byte) error {
	var object struct{ Message string }
	if json.Unmarshal(data, &object.Message) != nil {
		_ = json.Unmarshal(data, &object)
	}
	for line := range strings.Lines(object.Message) {
		if *t == "" || !traceFrame.MatchString(line) && thrown.MatchString(line) {
			*t = errorText(strings.TrimSpace(line))
		}
	}
	return nil
}
