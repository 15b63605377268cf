// Package textfile turns the bytes of a user's file into UTF-8. It drops a byte order mark, and decodes
// UTF-16 that has one, which is what PowerShell's > writes. Any other input passes unchanged.
package textfile

import (
	"bytes"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader decodes a stream.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// Decode decodes a whole file.
func Decode(data []byte) []byte {
	text := bytes.NewBuffer(make([]byte, 0, len(data)+bytes.MinRead))
	_, _ = text.ReadFrom(NewReader(bytes.NewReader(data))) // invalid UTF-16 becomes U+FFFD, not an error
	return text.Bytes()
}
