//go:build linux

package main

import (
	"io"
	"net/http"
	"strings"
	"time"
)

// answerHealth is the gRPC health service. The name of the service that is asked for picks the answer.
func answerHealth(w http.ResponseWriter, r *http.Request) {
	const serving, notServing = "\x00\x00\x00\x00\x02\x08\x01", "\x00\x00\x00\x00\x02\x08\x02"
	const beforeName = 7 // the frame's header, the field's tag and its length
	request, _ := io.ReadAll(r.Body)
	w.Header().Set("Content-Type", "application/grpc")
	answer := serving
	switch service := string(request[min(beforeName, len(request)):]); service {
	case "", "shop.Orders":
	case "down":
		answer = notServing
	case "slow":
		time.Sleep(1500 * time.Millisecond)
	case "stuck":
		<-r.Context().Done()
	default:
		w.Header().Set("Grpc-Status", "5")
		w.Header().Set("Grpc-Message", "unknown%20service")
		return
	}
	_, _ = io.Copy(w, strings.NewReader(answer))
	w.Header().Set(http.TrailerPrefix+"Grpc-Status", "0")
}

func grpcServer() *http.Server {
	routes := http.NewServeMux()
	routes.HandleFunc("POST /grpc.health.v1.Health/Check", answerHealth)
	server := &http.Server{Handler: routes, Protocols: new(http.Protocols)}
	server.Protocols.SetUnencryptedHTTP2(true)
	return server
}
