package httpcheck

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"strings"
)

const (
	healthMethod = "/grpc.health.v1.Health/Check"
	grpcType     = "application/grpc"
	// A message is framed by one byte that says whether it is compressed, and four for its length.
	frameHeaderBytes = 5

	// Protocol Buffers' tags hold a field's number and its wire type.
	wireTypeBits                                        = 3
	wireVarint, wireFixed64, wireDelimited, wireFixed32 = 0, 1, 2, 5
	serviceTag                                          = 1<<wireTypeBits | wireDelimited
	statusTag                                           = 1<<wireTypeBits | wireVarint

	serving = "SERVING"
)

var (
	healthNames = []string{"UNKNOWN", serving, "NOT_SERVING", "SERVICE_UNKNOWN"}
	codeNames   = []string{
		"OK", "CANCELLED", "UNKNOWN", "INVALID_ARGUMENT", "DEADLINE_EXCEEDED", "NOT_FOUND", "ALREADY_EXISTS",
		"PERMISSION_DENIED", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION", "ABORTED", "OUT_OF_RANGE",
		"UNIMPLEMENTED", "INTERNAL", "UNAVAILABLE", "DATA_LOSS", "UNAUTHENTICATED",
	}
	errNoHealthAnswer = errors.New("the answer is not a gRPC health response")
)

// checkHealth calls the standard health service without TLS, as the kubelet does. Any answer but
// SERVING is an error.
func (x *exchange) checkHealth(ctx context.Context) (health string, err error) {
	message := healthRequest(strings.TrimPrefix(x.req.URL.Path, "/"))
	traced := httptrace.WithClientTrace(ctx, x.trace())
	request, err := http.NewRequestWithContext(traced, http.MethodPost, "http://"+x.req.URL.Host+healthMethod, bytes.NewReader(message))
	if err != nil {
		return "", err
	}
	request.Header = http.Header{"Content-Type": {grpcType}, "Te": {"trailers"}, "User-Agent": {userAgent}}
	transport := x.transport(ctx)
	transport.Protocols = new(http.Protocols)
	transport.Protocols.SetUnencryptedHTTP2(true)
	answer, err := transport.RoundTrip(request)
	if err != nil {
		return "", err
	}
	defer answer.Body.Close()
	if !strings.HasPrefix(answer.Header.Get("Content-Type"), grpcType) {
		return "", fmt.Errorf("the answer is not gRPC, but HTTP status %d", answer.StatusCode)
	}
	x.enter(PhaseBody, nil)
	body, err := io.ReadAll(io.LimitReader(answer.Body, MaxBodyBytes))
	if err != nil {
		return "", err
	}
	if err := callError(answer); err != nil {
		return "", err
	}
	health, err = parseHealth(body)
	if err == nil && health != serving {
		err = errors.New("the app answers " + health)
	}
	return health, err
}

func healthRequest(service string) []byte {
	var message []byte
	if service != "" {
		message = binary.AppendUvarint([]byte{serviceTag}, uint64(len(service)))
		message = append(message, service...)
	}
	frame := binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message)))
	return append(frame, message...)
}

// callError reads the call's status: from the trailers, or from the headers if nothing followed them.
func callError(answer *http.Response) error {
	field := func(name string) string { return cmp.Or(answer.Trailer.Get(name), answer.Header.Get(name)) }
	code, err := strconv.ParseUint(field("Grpc-Status"), 10, 32)
	if err != nil {
		return errNoHealthAnswer
	}
	if code == 0 {
		return nil
	}
	text := "gRPC status " + nameOf(code, codeNames)
	if message, _ := url.PathUnescape(field("Grpc-Message")); message != "" {
		text += ": " + message
	}
	return errors.New(text)
}

// parseHealth reads one framed HealthCheckResponse, and skips the fields that it does not know.
func parseHealth(frame []byte) (string, error) {
	if len(frame) < frameHeaderBytes || frame[0] != 0 || int(binary.BigEndian.Uint32(frame[1:])) != len(frame)-frameHeaderBytes {
		return "", errNoHealthAnswer
	}
	message := bytes.NewBuffer(frame[frameHeaderBytes:])
	var status uint64
	for message.Len() > 0 {
		tag, value, err := nextField(message)
		if err != nil {
			return "", errNoHealthAnswer
		}
		if tag == statusTag {
			status = value
		}
	}
	return nameOf(status, healthNames), nil
}

// nextField reads one Protocol Buffers field. It returns the value of a varint, and skips a value of any other type.
func nextField(message *bytes.Buffer) (tag, value uint64, err error) {
	tag, err = binary.ReadUvarint(message)
	if err != nil {
		return 0, 0, err
	}
	var skip uint64
	switch tag & (1<<wireTypeBits - 1) {
	case wireVarint:
		value, err = binary.ReadUvarint(message)
	case wireDelimited:
		skip, err = binary.ReadUvarint(message)
	case wireFixed64:
		skip = 8
	case wireFixed32:
		skip = 4
	default:
		err = errNoHealthAnswer
	}
	if skip > uint64(message.Len()) {
		return 0, 0, io.ErrUnexpectedEOF
	}
	message.Next(int(skip))
	return tag, value, err
}

func nameOf(number uint64, names []string) string {
	if number < uint64(len(names)) {
		return names[number]
	}
	return strconv.FormatUint(number, 10)
}
