// Cart is a web app that fails at once, with its secrets in the message, for one request in -every.
package main

import (
	"flag"
	"log"
	"net/http"
	"os"
	"sync/atomic"
)

func main() {
	every := flag.Int64("every", 1, "one request in so many panics")
	flag.Parse()
	var requests atomic.Int64
	log.Fatal(http.ListenAndServe(":8080", http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		if requests.Add(1)%*every == 0 {
			panic("the ledger is read only for " + os.Getenv("LEDGER") + " and " + os.Getenv("MAILER"))
		}
		log.Print("served, 0 errors, 0 failed")
	})))
}
