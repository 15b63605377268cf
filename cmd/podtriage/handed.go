package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"podtriage/cmd/internal/cli"
)

const (
	// callWait is how long the plugin may take to send the call, once it sees the container run.
	callWait = time.Minute
	callPoll = 100 * time.Millisecond
)

// handedArgs returns args, unless they are only --call-file. It then waits for the plugin to write the real ones there.
func handedArgs(ctx context.Context, args []string) ([]string, error) {
	if len(args) != 1 || !strings.HasPrefix(args[0], cli.CallFileFlag) {
		return args, nil
	}
	line, err := awaitLine(ctx, strings.TrimPrefix(args[0], cli.CallFileFlag))
	if err != nil {
		return nil, err
	}
	var call cli.HandedCall
	if err := json.Unmarshal(line, &call); err != nil {
		return nil, fmt.Errorf("cannot read the plugin's call: %w", err)
	}
	return call.Args, os.Setenv(cli.PodVariable, call.Pod)
}

// awaitLine waits until the file holds a whole line, and returns that. It deletes the file, which may hold secrets.
func awaitLine(ctx context.Context, path string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, callWait)
	defer cancel()
	for {
		line, _ := os.ReadFile(path) // it may not be there yet
		if bytes.HasSuffix(line, []byte("\n")) {
			return line, os.Remove(path)
		}
		select {
		case <-ctx.Done():
			return nil, errors.New("the plugin never sent its call")
		case <-time.After(callPoll):
		}
	}
}
