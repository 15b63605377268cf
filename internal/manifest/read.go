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

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// MaxFileBytes is above `kubectl get pods -A -o json` for 150,000 pods, the most that Kubernetes supports.
	MaxFileBytes int64 = 4 << 30
	// MaxObjectBytes bounds one document or list item, and a pod file. etcd stores at most 1.5 MiB.
	MaxObjectBytes = 8 << 20
	// MaxDepth bounds nesting. The schemas of large CRDs reach about 60 levels.
	MaxDepth = 500
	// MaxAliasedValues bounds what YAML aliases may expand to in one document.
	MaxAliasedValues = 1_000_000

	// maxNestedLists bounds Lists within Lists, each of which is decoded again. Tools write one level.
	maxNestedLists = 8
	// maxDecoders bounds memory: a parsed piece of YAML is some 30 times its text.
	maxDecoders = 4
	// sniffBytes is how far we look to tell JSON from YAML.
	sniffBytes = 4096
	readBuffer = 64 << 10
)

var (
	errFileSize     = fmt.Errorf("larger than the limit of %d GiB", MaxFileBytes>>30)
	errObjectSize   = fmt.Errorf("an object is larger than the limit of %d MiB", MaxObjectBytes>>20)
	errDepth        = fmt.Errorf("nested deeper than the limit of %d levels", MaxDepth)
	errNestedLists  = fmt.Errorf("lists within lists, deeper than the limit of %d", maxNestedLists)
	errListCutShort = errors.New("a list of items with no kind: is the file cut short? kubectl prints the kind last")
	errAliases      = fmt.Errorf("YAML aliases expand to more than the limit of %d values", MaxAliasedValues)
)

// Read calls visit for each object in r, in order, and stops at the first error.
func Read(r io.Reader, visit func(Object) error) error {
	return read(r, objectShape(), func(o Object) error {
		if o.IsList {
			return nil
		}
		return visit(o)
	})
}

// Skim is a faster Read for a whole cluster. It may leave out annotations, resources, security
// contexts and the containers' states. It also marks the end of each list, which tells an empty
// one from no input.
func Skim(r io.Reader, visit func(Object) error) error { return read(r, skimShape(), visit) }

func read(r io.Reader, wanted shape, visit func(Object) error) error {
	in, err := textOf(&limitedReader{r: r, left: MaxFileBytes})
	if err != nil {
		return err
	}
	q := &queue{visit: visit, width: min(runtime.GOMAXPROCS(0), maxDecoders)}
	line := 1
	if startsJSON(in) {
		line, err = splitJSON(in, q)
	}
	if err == nil {
		err = splitYAML(in, line, wanted, q)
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

// textOf drops a byte order mark and decodes UTF-16, which PowerShell's > writes.
func textOf(r io.Reader) (*bufio.Reader, error) {
	in := bufio.NewReaderSize(r, readBuffer)
	start, err := in.Peek(len(byteOrderMark))
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	order := unicode.LittleEndian
	switch {
	case len(start) < len(byteOrderMark):
		return in, nil
	case string(start) == byteOrderMark:
		_, err := in.Discard(len(byteOrderMark))
		return in, err
	case start[0] == 0x1f && start[1] == 0x8b:
		return nil, errors.New("compressed with gzip: unpack it first, or render a chart with `helm template`")
	case start[0] == 0 || start[0] == 0xfe && start[1] == 0xff:
		order = unicode.BigEndian
	case start[1] == 0 || start[0] == 0xff && start[1] == 0xfe:
	default:
		return in, nil
	}
	return bufio.NewReaderSize(transform.NewReader(in, unicode.UTF16(order, unicode.UseBOM).NewDecoder()), readBuffer), nil
}

const byteOrderMark = "\ufeff"

// startsJSON tells JSON from YAML's flow style by the quote on the first key.
func startsJSON(in *bufio.Reader) bool {
	start, _ := in.Peek(sniffBytes)
	rest, isObject := bytes.CutPrefix(bytes.TrimLeft(start, "[ \t\r\n"), []byte("{"))
	return isObject && bytes.HasPrefix(bytes.TrimLeft(rest, " \t\r\n"), []byte(`"`))
}

// limitedReader fails past its limit, where io.LimitedReader would end in silence.
// It repeats an error, since bufio's Peek reports one only once.
type limitedReader struct {
	r    io.Reader
	left int64
	err  error
}

func (l *limitedReader) Read(p []byte) (n int, err error) {
	if l.err == nil {
		n, l.err = l.r.Read(p)
	}
	l.left -= int64(n)
	if l.left < 0 {
		l.err = errFileSize
	}
	return n, l.err
}

// queue decodes pieces of a file side by side, and hands their objects on in order.
type queue struct {
	visit    func(Object) error
	width    int
	pending  []chan decoded
	kindless []source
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

func (q *queue) drain(keep int) error {
	for q.err == nil && len(q.pending) > keep {
		piece := <-q.pending[0]
		q.pending = q.pending[1:]
		q.err = piece.err
		for i := 0; q.err == nil && i < len(piece.objects); i++ {
			q.err = q.handOn(piece.objects[i])
		}
	}
	return q.err
}

// handOn holds items with no kind back until their list says what they are.
func (q *queue) handOn(o Object) error {
	if o.kindless != nil {
		q.kindless = append(q.kindless, o.kindless)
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
