package safetext

import (
	"html"
	"slices"
	"strings"
)

// Quote masks what an app wrote, such as an HTTP body or a line of its log, and keeps the reason readable.
//
// It does not search for secrets. It shows only what it has grounds to show:
//   - never one of the app's own secrets, a token, or a URL's path and query;
//   - in a sentence, any word;
//   - where data stands, only the common words of error messages. Data is an argument of a command or a
//     call, a quoted or assigned value, and all of a clause that speaks of a credential.
func Quote(text string, secrets Secrets) string {
	m := newMarked(html.UnescapeString(text))
	secrets.mark(m)
	var reader clauseReader
	for _, clause := range splitClauses(splitWords(m.text)) {
		reader.mark(m, clause)
	}
	return m.String()
}

// splitClauses splits at each line, and at each member of a JSON object.
func splitClauses(words []word) (clauses [][]word) {
	start := 0
	for i, w := range words {
		if i > start && (strings.Contains(w.gap, "\n") || w.isMember()) {
			clauses = append(clauses, words[start:i])
			start = i
		}
	}
	return append(clauses, words[start:])
}

// clauseReader holds what the words so far say about the next one.
type clauseReader struct {
	previous word
	// awaitsCredential is true when the last word named one, whose value may be on the next line.
	awaitsCredential bool
	// inNameList is true within a JSON array such as "failing": ["search", "mail"].
	inNameList bool

	// These start afresh with each clause.
	aboutCredential bool
	afterCredential bool
	inCommand       bool
	awaitsProgram   bool
}

func (r *clauseReader) mark(m marked, clause []word) {
	r.aboutCredential = r.awaitsCredential || slices.ContainsFunc(clause, word.namesCredential)
	r.afterCredential, r.inCommand, r.awaitsProgram = false, false, false
	for _, w := range clause {
		if strings.ContainsAny(w.gap, "[]{") {
			r.inNameList = r.previous.isMember() && r.previous.introducesName() && strings.Trim(w.gap, `":`+whiteSpace) == "["
		}
		r.markWord(m, w)
		r.advance(w)
	}
}

func (r *clauseReader) markWord(m marked, w word) {
	switch {
	case r.isSecretValue(w):
		m.hide(w.start, w.endOfValue())
	case strings.Contains(w.text, "://"):
		markLocation(m, w)
	case r.isFlag(w):
		if !strings.HasPrefix(w.text, "--") && len(w.text) > len("-p") {
			m.hide(w.start+len("-p"), w.endOfRun())
		}
	case r.isFlagValue(w), r.isArgument(w):
		m.hide(w.start, w.endOfValue())
	case w.isPath():
		r.markPath(m, w)
	case isToken(w.text), r.isData(w) && !isCommon(w.text) && !r.isName(w):
		m.hide(w.start, w.endOfRun())
	}
}

func (r *clauseReader) advance(w word) {
	switch {
	case w.namesCredential():
		r.afterCredential = true
		r.awaitsProgram = false
	case oneOf(w.text, "command", "cmd", "exec"):
		r.awaitsProgram = !r.inCommand && !r.afterCredential
		r.inCommand = true
	case r.isFlag(w) || oneOf(w.text, "args", "argv", "arguments"):
		r.awaitsProgram = false
		r.inCommand = true
	case !isCommon(w.text):
		r.awaitsProgram = false
	}
	if !w.isTag() {
		r.awaitsCredential = w.namesCredential()
	}
	r.previous = w
}

// isSecretValue reports whether w is assigned to a secret's name. In password=admin it is, though admin is a common word.
func (r *clauseReader) isSecretValue(w word) bool {
	separator := strings.Trim(w.gap, quotes+`\ `)
	assigned := oneOf(separator, "=", ":", "=>") && isSecretName(r.previous.text)
	return assigned && !isState(w.text) && !isHostAndPort(r.previous.text, w.gap+w.text)
}

// isFlag tells -psecret from the first word of a Redis error, such as -LOADING.
func (r *clauseReader) isFlag(w word) bool {
	name := strings.TrimLeft(w.text, "-")
	if name == w.text || name == "" || isDigit(name[0]) {
		return false
	}
	return r.inCommand || len(name) < len("ERR") || name != strings.ToUpper(name)
}

func (r *clauseReader) isFlagValue(w word) bool {
	takesValue := len(r.previous.text) == len("-p") || strings.HasPrefix(r.previous.text, "--")
	return r.inCommand && r.isFlag(r.previous) && takesValue && !strings.ContainsAny(w.gap, "])")
}

// isArgument reports whether w is a quoted word in a call or a list, other than the message in TimeoutError('timeout').
func (r *clauseReader) isArgument(w word) bool {
	isMessage := exception.MatchString(r.previous.text) && isCommon(w.text)
	return w.isLiteral() && strings.ContainsAny(w.gap, "([,") && !w.isMember() && !isMessage && !r.isName(w)
}

func (r *clauseReader) isData(w word) bool {
	switch {
	case w.isMember(), w.isSetting(), w.isCallee() && !r.afterCredential && !r.inCommand:
		return false
	case w.isLabel() && !r.afterCredential && !r.inCommand:
		return false
	}
	return r.aboutCredential || r.inCommand || w.inData || w.isLiteral() || w.isAssigned() || strings.Contains(w.text, "/")
}

// isName reports whether the words before say that w names a thing: relation "orders", host=db.
func (r *clauseReader) isName(w word) bool {
	switch {
	case r.awaitsProgram:
		return true
	case r.inNameList:
		return !r.aboutCredential
	case r.previous.isMember() && isNumber(w.text) && !w.isQuoted():
		return !r.aboutCredential
	case !r.previous.introducesName() || strings.ContainsAny(w.gap, ",([{"):
		return false
	case strings.HasPrefix(w.gap, "="):
		return true
	}
	return w.isLiteral() && (r.previous.isMember() || !r.afterCredential || !r.previous.introducesReason())
}

// markLocation hides all of a URL but its scheme and its host.
func markLocation(m marked, w word) {
	start := w.start + strings.Index(w.text, "://") + len("://")
	if end := credentialsEnd(m.text[start:w.end]); end >= 0 {
		m.hide(start, start+end)
		start += end + 1
	}
	hostEnd := until(m.text[:w.end], start, "/?#")
	markTokens(m.slice(start, hostEnd))
	m.hide(min(hostEnd+1, w.end), w.end)
}

// markPath leaves a file's path visible. Any other path may be a URL's, and keeps only its first part.
func (r *clauseReader) markPath(m marked, w word) {
	first := w.text[:until(w.text, 1, "/?#")]
	ofRequest := oneOf(r.previous.text, "GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "url", "uri")
	mayBeSecret := r.afterCredential || w.isAssigned() || ofRequest && first[0] == '/'
	switch {
	case isFilePath(w.text) && !ofRequest:
		markTokens(m.slice(w.start, w.end))
	case isToken(first) || mayBeSecret && !isCommon(first):
		m.hide(w.end-len(strings.TrimPrefix(w.text, "/")), w.endOfRun())
	case len(first) < len(w.text):
		m.hide(w.start+len(first)+1, w.endOfRun())
	}
}

func isFilePath(path string) bool {
	root, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	isSystem := oneOf(root, "app", "bin", "data", "dev", "etc", "home", "lib", "mnt", "opt", "proc",
		"run", "srv", "sys", "tmp", "usr", "var")
	return !strings.Contains(path, "?") && (isSystem || sourceFile.MatchString(path))
}
