package main

import (
	"os"

	"podtriage/cmd/internal/cli"
)

const helpColumn = 30

const buildCommand = "docker buildx build --platform linux/amd64,linux/arm64 --push -t IMAGE ."

const summary = "Find out why a Kubernetes pod is slow. This adds a debug container with the least access that can read " +
	"the app, runs podtriage in it, and shows the report here. A debug container ends by itself, but cannot be removed."

const usage = `  kubectl podtriage POD | TYPE/NAME | node/NAME        [-- podtriage arguments]
  kubectl podtriage -l SELECTOR | TYPE/NAME --all      [-- podtriage arguments]
  kubectl podtriage nodes -l SELECTOR | nodes --all    [-- podtriage arguments]
  kubectl podtriage lint [-A]
  kubectl podtriage version`

const examples = `$ kubectl podtriage web-0 -n shop
$ kubectl podtriage deploy/web -- db.example.com:5432
$ kubectl podtriage web-0 --save before.json -- probes
$ kubectl podtriage -l app=web -- connect db.example.com:5432
$ kubectl podtriage deploy/web --all --yes -o json
$ kubectl podtriage node/worker-3
$ kubectl podtriage lint -A`

func printHelp() error {
	cmd := newCall().command()
	page := cli.NewHelpPage(cmd, usage)
	page.Section("The image", "None is needed: the debug container starts from the app's own image, or from --base-image, "+
		"and gets podtriage through kubectl exec. Where that is not allowed, "+
		"build an image in podtriage's source and push it to a registry of yours:\n$ "+
		buildCommand+"\n$ export PODTRIAGE_IMAGE=IMAGE")
	page.Flags(cmd.Flags(), helpColumn)
	page.Section("After --", "Targets (HOST:PORT or http(s) URLs), or one of podtriage's commands "+cli.MeasuringCommands()+
		", with its flags; see podtriage --help. -o, -v, --save and --fail-on act on this machine, on either side of --.")
	page.Blank()
	page.Paragraph("Exit code: 1 something reached --fail-on; 2 a wrong call, or no such object; " +
		"3 cut short, or a pod or target could not be examined; else 0.")
	return page.Flush(os.Stdout)
}
