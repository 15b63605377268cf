//go:build linux

// Screenshot runs a program on an emulated terminal, and writes its screen as SVG.
//
//	screenshot [-size 100x30] [-light] [-until TEXT] [-keys KEYS,KEYS] PROGRAM [ARG...]
//
// Each group of keys gives one screen. They are set one under the other.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"podtriage/test/testlab/terminal"
)

const (
	patience = time.Minute
	// quiet is how long the output must rest for a frame to count as whole.
	quiet = 500 * time.Millisecond
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "screenshot:", err)
		os.Exit(1)
	}
}

func run() error {
	size := flag.String("size", "100x30", "the terminal's columns and rows")
	light := flag.Bool("light", false, "dark text on a light ground")
	until := flag.String("until", "done", "wait for this text in the first row")
	keys := flag.String("keys", "", "what to type before each screen, with commas between")
	across := flag.Int("across", 1, "screens side by side")
	flag.Parse()
	var width, height int
	if _, err := fmt.Sscanf(*size, "%dx%d", &width, &height); err != nil || flag.NArg() == 0 || *across < 1 {
		return errors.New("give a size such as 100x30, and a program")
	}
	term, err := terminal.Start(exec.Command(flag.Arg(0), flag.Args()[1:]...), width, height)
	if err != nil {
		return err
	}
	defer term.Close()
	if !term.Await(patience, func(screen string) bool { return strings.Contains(strings.Split(screen, "\n")[0], *until) }) {
		return fmt.Errorf("the screen never showed %q:\n%s", *until, term.Screen())
	}
	picture := newPicture(width, height, *across, *light)
	for group := range strings.SplitSeq(*keys, ",") {
		if err := term.Type(group); err != nil {
			return err
		}
		for last := ""; last != term.Output(); time.Sleep(quiet) {
			last = term.Output()
		}
		term.Inspect(picture.add)
	}
	if err := term.Type("\x03"); err == nil {
		_, _ = term.ExitCode(patience) // lets the demo take its faults down
	}
	_, err = os.Stdout.WriteString(picture.String())
	return err
}
