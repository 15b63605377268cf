// Package manifest reads Kubernetes objects from JSON or YAML, as people write them and as
// kubectl and Helm print them. It streams, so a list of any length takes little memory.
package manifest

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"runtime"

	"podtriage/internal/textfile"
)

const (
	// MaxFileBytes is above `kubectl get pods -A -o json` for 150,000 pods, the most that Kubernetes supports.
	MaxFileBytes int64 = 4 << 30
	// MaxObjectBytes bounds one document or list item, and a pod file. etcd stores at most 1.5 MiB.
	MaxObjectBytes = 8 << 20

	// maxNestedLists bounds Lists within Lists, each of which is decoded again. Tools write one level.
	maxNestedLists = 8
	// maxDecoders bounds memory: parsed YAML is some 50 times its text.
	maxDecoders = 4
	// sniffBytes is how far we look to tell JSON from YAML.
	sniffBytes = 4096
)

var (
	errFileSize     = fmt.Errorf("larger than the limit of %d GiB", MaxFileBytes>>30)
	errObjectSize   = fmt.Errorf("an object is larger than the limit of %d MiB", MaxObjectBytes>>20)
	errNestedLists  = fmt.Errorf("lists within lists, deeper than the limit of %d", maxNestedLists)
	errListCutShort = errors.New("a list of items with no kind: is the file cut short? kubectl prints the kind last")
)

// Read calls visit for each object in r, in order, and stops at the first error.
// It also visits the end of each list, so that an empty list can be told from no input.
func Read(r io.Reader, visit func(Object) error) (err error) {
	in := bufio.NewReaderSize(textfile.NewReader(&limitedReader{r: r, left: MaxFileBytes}), sniffBytes)
	q := &queue{visit: visit, width: min(runtime.GOMAXPROCS(0), maxDecoders)}
	rest, line := io.Reader(in), 1
	if startsJSON(in) {
		rest, line, err = readJSON(in, q)
	}
	if err == nil {
		err = readYAML(rest, line, q)
	}
	if earlier := q.drain(0); earlier != nil {
		return earlier
	}
	return err
}

// ParsePod reads the one pod in data: a Pod, or else the template of a workload, alone, in a
// List or among other kinds.
func ParsePod(data []byte) (*Pod, error) {
	if len(data) > MaxObjectBytes {
		return nil, fmt.Errorf("larger than the limit of %d MiB for one pod", MaxObjectBytes>>20)
	}
	var pods, templates []*Pod
	var other string
	err := Read(bytes.NewReader(data), func(o Object) error {
		switch {
		case o.Pod != nil:
			pods = append(pods, o.Pod)
		case o.Workload != nil:
			templates = append(templates, o.Workload.Pod())
		case other == "":
			other = o.Kind
		}
		return nil
	})
	if len(pods) == 0 {
		pods = templates
	}
	const want = "want the output of `kubectl get pod NAME -o json`"
	switch {
	case err != nil:
		return nil, err
	case len(pods) > 1:
		return nil, fmt.Errorf("holds %d pods or workloads; %s", len(pods), want)
	case len(pods) == 0 && other != "":
		return nil, fmt.Errorf("holds a %.63q but no Pod or workload; %s", other, want)
	case len(pods) == 0:
		return nil, errors.New("holds no Kubernetes object; " + want)
	case len(pods[0].Spec.Containers) == 0:
		return nil, errors.New("the pod has no containers; " + want)
	}
	return pods[0], nil
}

// startsJSON tells JSON from YAML's flow style by the quote on the first key.
func startsJSON(in *bufio.Reader) bool {
	start, _ := in.Peek(sniffBytes)
	rest, isObject := bytes.CutPrefix(bytes.TrimLeft(start, "[ \t\r\n"), []byte("{"))
	return isObject && bytes.HasPrefix(bytes.TrimLeft(rest, " \t\r\n"), []byte(`"`))
}

// limitedReader fails past its limit, where io.LimitedReader would end in silence.
type limitedReader struct {
	r    io.Reader
	left int64
}

func (l *limitedReader) Read(p []byte) (int, error) {
	n, err := l.r.Read(p)
	l.left -= int64(n)
	if l.left < 0 {
		return n, errFileSize
	}
	return n, err
}

// queue decodes documents and items in parallel, and visits their objects in the order of the file.
type queue struct {
	visit    func(Object) error
	width    int // how many are decoded at once
	pending  []chan decoded
	kindless []source // items that wait for their list's kind
	err      error
}

type decoded struct {
	objects []Object
	err     error
}

func (q *queue) add(decode func() ([]Object, error)) error {
	done := make(chan decoded, 1)
	q.pending = append(q.pending, done)
	go func() {
		objects, err := decode()
		done <- decoded{objects, err}
	}()
	return q.drain(q.width)
}

// drain visits the oldest results until at most keep are pending.
func (q *queue) drain(keep int) error {
	for q.err == nil && len(q.pending) > keep {
		piece := <-q.pending[0]
		q.pending = q.pending[1:]
		q.err = piece.err
		for i := 0; q.err == nil && i < len(piece.objects); i++ {
			q.err = q.deliver(piece.objects[i])
		}
	}
	return q.err
}

// deliver visits an object. It holds back items that have no kind until their list says what they are.
func (q *queue) deliver(o Object) error {
	if o.kindless != nil {
		q.kindless = append(q.kindless, *o.kindless)
		return nil
	}
	for o.IsList && len(q.kindless) > 0 {
		item, err := decodeObject(q.kindless[0], o.itemHeader)
		if err != nil {
			return err
		}
		q.kindless = q.kindless[1:]
		if err := q.visit(item); err != nil {
			return err
		}
	}
	return q.visit(o)
}

func atLine(line int, err error) error { return fmt.Errorf("line %d: %w", line, err) }
