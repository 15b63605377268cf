package safetext

import (
	"encoding/base64"
	"hash/crc32"
	"html"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const (
	// minSecretBytes keeps a value such as "1" from being hidden all over a text.
	minSecretBytes = 4
	// A secret under minInnerBytes is hidden only as a whole word, or "pass" would blot out "passed".
	minInnerBytes = 6
	// maxSecrets bounds the cost of masking, and the size of what is sealed.
	maxSecrets = 1024
)

// Secrets is values to hide wherever they appear. It holds their checksums, and none of the values.
type Secrets []fingerprint

type fingerprint struct{ Length, Checksum uint32 }

// With adds values, also as they read in a URL, in JSON and in base64. Each line of a value counts by itself.
func (s Secrets) With(values ...string) Secrets {
	s = slices.Clip(s)
	for line := range strings.Lines(strings.Join(values, "\n")) {
		value := strings.TrimSpace(line)
		if len(value) < minSecretBytes || isState(value) {
			continue
		}
		quoted := strconv.Quote(value)
		for _, form := range [...]string{
			value, url.QueryEscape(value), url.PathEscape(value), html.UnescapeString(value),
			quoted[1 : len(quoted)-1], base64.RawStdEncoding.EncodeToString([]byte(value)),
		} {
			next := fingerprint{uint32(len(form)), crc32.ChecksumIEEE([]byte(form))} //nolint:gosec // exec limits a variable to 128 KiB
			if len(s) < maxSecrets && !slices.Contains(s, next) {
				s = append(s, next)
			}
		}
	}
	return s
}

// WithVariable adds all of a variable that is named like a secret. Of any other it adds only a secret
// part, such as the password in DATABASE_URL.
func (s Secrets) WithVariable(name, value string) Secrets {
	if isSecretName(name) && name != "PWD" {
		s = s.With(value)
	}
	m := newMarked(value)
	markText(m)
	for _, part := range m.hiddenParts() {
		decoded, _ := url.PathUnescape(part) // empty if it is not encoded text
		s = s.With(part, decoded)
	}
	return s
}

// Hide masks the secrets in a text, and nothing else.
func (s Secrets) Hide(text string) string {
	m := newMarked(text)
	s.mark(m)
	return m.String()
}

func (s Secrets) mark(m marked) {
	checksums := map[int][]uint32{}
	for _, secret := range s {
		checksums[int(secret.Length)] = append(checksums[int(secret.Length)], secret.Checksum)
	}
	data := []byte(m.text)
	inWord := func(at int) bool { return at >= 0 && at < len(data) && alphanumeric.Match(data[at:at+1]) }
	for length, wanted := range checksums {
		for start, end := 0, length; end <= len(data); start, end = start+1, end+1 {
			if slices.Contains(wanted, crc32.ChecksumIEEE(data[start:end])) &&
				(length >= minInnerBytes || !inWord(start-1) && !inWord(end)) {
				m.hide(start, end)
			}
		}
	}
}
