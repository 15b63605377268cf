package safetext

import (
	"path"
	"slices"
	"strings"
)

// maxScriptDepth is how many quoted scripts deep a command is read. Anything
// deeper is hidden whole.
const maxScriptDepth = 6

// MaskCommand returns a command as one shell-quoted line with its secrets
// hidden, also inside scripts such as the argument of sh -c.
func MaskCommand(argv []string) string {
	words := make([]marked, len(argv))
	for i, arg := range argv {
		words[i] = newMarked(arg)
	}
	markCommand(words, 0)
	shown := make([]string, len(words))
	for i, word := range words {
		shown[i] = quoteWord(word.String())
	}
	return strings.Join(shown, " ")
}

func quoteWord(word string) string {
	plain := func(c byte) bool { return isNameByte(c) || strings.IndexByte("/:=@%+,", c) >= 0 }
	bare := strings.ReplaceAll(word, masked, "x")
	switch {
	case word != "" && skip(bare, 0, plain) == len(bare):
		return word
	case strings.Contains(word, "'") && !strings.ContainsAny(word, "\"$`\\!"):
		return `"` + word + `"`
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// passwordFlag returns the one-letter flag that takes a program's password, or
// 0. The same letters are harmless elsewhere: redis-cli -p 6379, mkdir -p.
func passwordFlag(program string) byte {
	switch {
	case oneOf(program, "redis-cli", "valkey-cli", "keydb-cli", "redis-benchmark"):
		return 'a'
	case oneOf(program, "mysql", "mysqladmin", "mysqlcheck", "mysqldump", "mysqlshow", "mysqlsh", "mariadb", "mariadb-admin",
		"mongo", "mongosh", "mongostat", "cqlsh", "cypher-shell", "sshpass", "rabbitmqadmin", "couchbase-cli", "cbq"):
		return 'p'
	case oneOf(program, "sqlcmd", "isql", "tsql", "ipmitool", "asinfo", "asadm",
		"mosquitto-pub", "mosquitto-sub"): //nolint:misspell // the broker's name
		return 'P'
	case oneOf(program, "ldapsearch", "ldapwhoami", "vsql"):
		return 'w'
	case program == "influx":
		return 't'
	}
	return 0
}

// commandReader follows the words of one command. The program can stand
// anywhere among them, since wrappers such as timeout and env come first.
type commandReader struct {
	words   []marked
	program string
	hasUser bool
}

func markCommand(words []marked, depth int) {
	c := commandReader{words: words}
	c.hasUser = slices.ContainsFunc(words, func(w marked) bool { return oneOf(w.text, "-u", "--user", "--username") })
	for i, word := range words {
		if strings.HasPrefix(word.text, "-") {
			c.markFlag(i)
		} else {
			c.markOperand(i)
		}
		markText(word)
		if strings.ContainsAny(word.text, whiteSpace) {
			markScript(word, depth+1)
		}
	}
}

// word returns the ith word, or an empty one past the end.
func (c *commandReader) word(i int) marked {
	if i < len(c.words) {
		return c.words[i]
	}
	return marked{}
}

func (c *commandReader) markOperand(i int) {
	word := c.words[i]
	program := programName(word.text)
	name, value, assigned := strings.Cut(word.text, "=")
	switch {
	case i > 0 && isScriptFlag(c.words[i-1].text) && strings.ContainsAny(word.text, whiteSpace):
		// A script is read word by word, also when it starts with an assignment.
	case assigned && skip(name, 0, isNameByte) == len(name) && isSecretName(name):
		word.from(len(word.text) - len(value)).hideAll()
	case word.text == "AUTH" || oneOf(word.text, "auth") && passwordFlag(c.program) == 'a', word.text == "authenticate_user":
		c.word(i + 1).hideAll()
		c.word(i + 2).hideAll()
	case c.program == "sqlplus" && strings.Contains(word.text, "/"):
		word.hide(strings.IndexByte(word.text, '/')+1, len(word.text))
	case c.program != "" && c.program != "sshpass", strings.Contains(word.text, "://"):
		// A host may be named like a program: redis-cli -h mysql.
	case passwordFlag(program) != 0 || oneOf(program, "curl", "sqlplus"):
		// The user that a wrapper switches to may be named like a program too: gosu mysql redis-cli.
		if i == 0 || !oneOf(path.Base(c.words[i-1].text), "gosu", "su-exec", "su", "-u") {
			c.program = program
		}
	}
}

// programName normalizes a word to a program's name. It also reads $REDIS_CLI and ${CLI:-redis-cli} as redis-cli.
func programName(word string) string {
	name := strings.Trim(path.Base(word), "${}")
	for _, operator := range []string{":-", ":="} {
		if _, fallback, found := strings.Cut(name, operator); found {
			name = fallback
		}
	}
	return strings.ReplaceAll(strings.ToLower(name), "_", "-")
}

// isScriptFlag recognises a shell's -c, -ec or -lc.
func isScriptFlag(word string) bool {
	return len(word) <= len("-euxc") && strings.HasPrefix(word, "-") && strings.Contains(word, "c")
}

func (c *commandReader) markFlag(i int) {
	word := c.words[i]
	flag, _, attached := strings.Cut(word.text, "=")
	value := c.word(i + 1)
	if attached {
		value = word.from(len(flag) + 1)
	}
	switch name := strings.TrimLeft(flag, "-"); {
	case skip(name, 0, isNameByte) == len(name) && isSecretName(name) && !c.isAttachedPassword(word.text):
		if attached || !strings.HasPrefix(value.text, "--") {
			value.hideAll()
		}
	case oneOf(name, "user", "proxy-user"):
		markLogin(value)
	case oneOf(name, "header", "proxy-header", "rpc-header"):
		markHeaderLine(value)
	case !strings.HasPrefix(flag, "--"):
		c.markShortFlags(i)
	}
}

// isAttachedPassword tells mysql -psecret from a long flag such as -password.
func (c *commandReader) isAttachedPassword(word string) bool {
	name, _, _ := strings.Cut(word, "=")
	return len(word) > 2 && word[1] == passwordFlag(c.program) && name != "-password" && name != "-token"
}

func (c *commandReader) markShortFlags(i int) {
	word, at := c.words[i], 1
	if c.program == "curl" {
		// Step over switches, as in curl -fsSu user:password.
		at = skip(word.text, 1, func(b byte) bool { return strings.IndexByte("fsSkLiIvgGnNqO46", b) >= 0 })
	}
	if at >= len(word.text) {
		return
	}
	value := word.from(at + 1)
	separate := value.text == ""
	if separate {
		value = c.word(i + 1)
	}
	switch letter := word.text[at]; {
	case letter == passwordFlag(c.program):
		// For mysql a lone -p asks for the password, and a flag may follow.
		if !separate || !strings.HasPrefix(value.text, "--") {
			value.hideAll()
		}
	case letter == 'b' && c.program == "curl":
		value.hideAll()
	case letter == 'u' || letter == 'U':
		markLogin(value)
	case letter == 'H':
		markHeaderLine(value)
	case c.program == "" && strings.HasPrefix(c.words[0].text, "$") && strings.IndexByte("apPw", letter) >= 0 && mayBePassword(value.text):
		value.hideAll() // the program is in a variable, and may be any of those that we know
	case letter == 'p' && c.hasUser && c.program == "" && mayBePassword(value.text):
		value.hideAll() // an unknown program given a user: -p is a port or a password
	}
}

// mayBePassword reports whether a flag's value is anything but a port, a path or the next flag.
func mayBePassword(value string) bool { return !isNumber(value) && strings.IndexAny(value, "/-") != 0 }

// markLogin marks the password of user:password, or of Samba's user%password.
func markLogin(value marked) {
	if end := strings.IndexAny(value.text, ":%"); end >= 0 && !strings.Contains(value.text, "://") {
		value.from(end + 1).hideAll()
	}
}

func markHeaderLine(line marked) {
	if name, _, ok := strings.Cut(line.text, ":"); ok {
		markHeader(line.from(len(name)+1), name)
	}
}
