package demo

import (
	"io"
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
		sensors: []record.Sensor{record.SensorHTTP}, stage: stageHTTP,
	}}
}

func stageHTTP(s *Stage) error {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return err
	}
	server := &http.Server{Handler: http.HandlerFunc(answerUnhealthy), ReadHeaderTimeout: time.Second}
	go func() { _ = server.Serve(listener) }()
	s.onClose(func() { _ = server.Close() })
	s.Options.Targets = append(s.Options.Targets, "http://"+listener.Addr().String()+"/healthz")
	return nil
}

func answerUnhealthy(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusServiceUnavailable)
	_, _ = io.WriteString(w, stagedHealth)
}
