package demo

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"time"

	"podtriage/probes/record"
)

// stagedHealth is a failing health page, with a password in it for the report to mask.
const stagedHealth = `{
  "status": "DOWN",
  "cache": "UP",
  "database": "too many clients already",
  "url": "postgres://shop:not-a-real-password@db:5432/orders"
}
`

func httpFaults() []Fault {
	return []Fault{{
		Name: "http", Story: "a loopback health endpoint that answers 503, with the reason in its body",
		probes: []record.Probe{record.ProbeHTTP}, expect: []string{"http.probe"}, stage: stageHTTP,
	}}
}

func stageHTTP(s *Stage) error {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return err
	}
	s.onClose(func() { _ = listener.Close() })
	s.Options.Targets = append(s.Options.Targets, "http://"+listener.Addr().String()+"/healthz")
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			answerUnhealthy(conn)
		}
	}()
	return nil
}

// answerUnhealthy does without http.Server, which would add to the size of the binary.
func answerUnhealthy(conn net.Conn) {
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(time.Second))
	if _, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
		fmt.Fprintf(conn, "HTTP/1.1 503 Service Unavailable\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s",
			len(stagedHealth), stagedHealth)
	}
}
