package servicelinks

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"podtriage/internal/traffic"
)

// minGroupMatches is how many of a port's four variables must agree. The pod's own env may have overridden the fourth.
const minGroupMatches = 3

// Linked is a Service as an environment shows it.
type Linked struct {
	Prefix    string
	Address   string
	Ports     []Port // by number, without names
	PortURL   string // the value of PREFIX_PORT, unless something overrides it
	Variables int
	Bytes     int
}

// Links is what Recognise finds.
type Links struct {
	Services []Linked // by prefix
	IsLink   []bool   // for each entry of the environment
}

// Recognise finds the Service links among NAME=value entries. A name alone proves nothing: users write look-alikes, and
// one Service's names can clash with another's. So a Service is found by a port's four variables agreeing with each
// other, and a variable is its link only if it has the value that the kubelet would have set.
func Recognise(environ []string) Links {
	r := recogniser{environ: environ, byName: make(map[string]int, len(environ)), isLink: make([]bool, len(environ))}
	for i, entry := range slices.Backward(environ) { // getenv finds the first of two
		name, _, _ := strings.Cut(entry, "=")
		r.byName[name] = i
	}
	services := r.findServices()
	for _, service := range services {
		r.claimFixedNames(service)
	}
	// Named ports come last, because another Service's variable can look like one.
	r.claimNamedPorts(services)

	links := Links{IsLink: r.isLink, Services: make([]Linked, 0, len(services))}
	for _, prefix := range slices.Sorted(maps.Keys(services)) {
		service := services[prefix]
		slices.SortStableFunc(service.Ports, func(a, b Port) int {
			return cmp.Or(cmp.Compare(a.Number, b.Number), cmp.Compare(a.Protocol, b.Protocol))
		})
		links.Services = append(links.Services, *service)
	}
	return links
}

type recogniser struct {
	environ []string
	byName  map[string]int
	isLink  []bool
}

// servicePort is a port number of the Service with that prefix.
type servicePort struct {
	prefix string
	number int
}

func (r *recogniser) findServices() map[string]*Linked {
	type groupKey struct {
		prefix string
		port   Port
	}
	services, seen := map[string]*Linked{}, map[groupKey]bool{}
	for _, entry := range r.environ {
		prefix, port, address, ok := parseGroupMember(entry)
		if !ok || seen[groupKey{prefix, port}] || r.matches(port.group(prefix, address)) < minGroupMatches {
			continue
		}
		// Docker's own links have the groups too, but not this variable.
		host, isKubernetes := r.value(prefix + "_SERVICE_HOST")
		if !isKubernetes {
			continue
		}
		seen[groupKey{prefix, port}] = true
		switch service := services[prefix]; {
		case service == nil || (service.Address != address && address == host):
			services[prefix] = &Linked{Prefix: prefix, Address: address, Ports: []Port{port}}
		case service.Address == address:
			service.Ports = append(service.Ports, port)
		}
	}
	return services
}

// parseGroupMember reads the two members of a port's group that hold the address:
// PREFIX_PORT_80_TCP=tcp://ADDRESS:80 and PREFIX_PORT_80_TCP_ADDR=ADDRESS.
func parseGroupMember(entry string) (prefix string, port Port, address string, ok bool) {
	name, address, _ := strings.Cut(entry, "=")
	name, isAddress := strings.CutSuffix(name, "_ADDR")
	name, port.Protocol = cutLastWord(name)
	if port.Protocol != "TCP" && port.Protocol != "UDP" && port.Protocol != "SCTP" {
		return "", Port{}, "", false
	}
	name, number := cutLastWord(name)
	prefix, ok = strings.CutSuffix(name, "_PORT")
	if !isAddress {
		_, address, _ = strings.Cut(address, "://")
		address = strings.Trim(strings.TrimSuffix(address, ":"+number), "[]")
	}
	parsed, numberErr := traffic.ParsePort(number)
	ip, addressErr := netip.ParseAddr(address)
	port.Number = int(parsed)
	return prefix, port, address, ok && isLabel(prefix) && numberErr == nil && addressErr == nil && ip.Zone() == ""
}

func cutLastWord(name string) (rest, word string) {
	i := strings.LastIndexByte(name, '_')
	return name[:max(i, 0)], name[i+1:]
}

// isLabel reports whether Prefix could have made word from a DNS label.
func isLabel(word string) bool {
	const maxLabel = 63
	foreign := func(r rune) bool { return r != '_' && (r < 'A' || r > 'Z') && (r < '0' || r > '9') }
	return word != "" && len(word) <= maxLabel && word[0] != '_' && word[len(word)-1] != '_' &&
		!strings.ContainsFunc(word, foreign)
}

func (r *recogniser) claimFixedNames(service *Linked) {
	r.claim(service, service.Prefix+"_SERVICE_HOST="+service.Address)
	for _, port := range service.Ports {
		r.claim(service, service.Prefix+"_SERVICE_PORT="+strconv.Itoa(port.Number))
		if url := port.url(service.Address); r.claim(service, service.Prefix+"_PORT="+url) {
			service.PortURL = url
		}
		for _, entry := range port.group(service.Prefix, service.Address) {
			r.claim(service, entry)
		}
	}
}

func (r *recogniser) claimNamedPorts(services map[string]*Linked) {
	const infix = "_SERVICE_PORT_"
	unnamed := map[servicePort]int{} // a port has one name at most
	for _, service := range services {
		for _, port := range service.Ports {
			unnamed[servicePort{service.Prefix, port.Number}]++
		}
	}
	for i, entry := range r.environ {
		if r.isLink[i] {
			continue
		}
		name, value, _ := strings.Cut(entry, "=")
		number, err := strconv.Atoi(value)
		if err != nil || strconv.Itoa(number) != value {
			continue
		}
		for at := strings.LastIndex(name, infix); at > 0; at = strings.LastIndex(name[:at+1], infix) {
			port := servicePort{name[:at], number}
			if isLabel(name[at+len(infix):]) && unnamed[port] > 0 && r.claim(services[port.prefix], entry) {
				unnamed[port]--
				break
			}
		}
	}
}

// claim marks entry as a link of the Service, if the environment has that name with that value.
func (r *recogniser) claim(service *Linked, entry string) bool {
	i, found := r.find(entry)
	if !found || r.isLink[i] {
		return false
	}
	r.isLink[i] = true
	service.Variables++
	service.Bytes += len(entry) + 1
	return true
}

func (r *recogniser) matches(group [4]string) int {
	count := 0
	for _, entry := range group {
		if _, found := r.find(entry); found {
			count++
		}
	}
	return count
}

func (r *recogniser) find(entry string) (int, bool) {
	name, _, _ := strings.Cut(entry, "=")
	i, found := r.byName[name]
	return i, found && r.environ[i] == entry
}

func (r *recogniser) value(name string) (string, bool) {
	i, found := r.byName[name]
	if !found {
		return "", false
	}
	_, value, _ := strings.Cut(r.environ[i], "=")
	return value, true
}
