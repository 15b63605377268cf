// Package servicelinks knows the variables that the kubelet injects for Services:
// how to make them, how to recognise them, and what they cost at exec.
package servicelinks

import (
	"net"
	"strconv"
	"strings"
)

// APIService is the prefix of the one Service that is linked even with enableServiceLinks off.
const APIService = "KUBERNETES"

// Service is what the kubelet needs of a Service to link it.
type Service struct {
	Name      string
	ClusterIP string // empty or "None" gives no links
	Ports     []Port
}

// Port is one port of a Service.
type Port struct {
	Name     string
	Number   int
	Protocol string // TCP, UDP or SCTP; empty means TCP
}

// Prefix is the form that a Service's or a port's name takes in a variable's name.
func Prefix(name string) string { return strings.ToUpper(strings.ReplaceAll(name, "-", "_")) }

// ServiceName undoes Prefix.
func ServiceName(prefix string) string { return strings.ToLower(strings.ReplaceAll(prefix, "_", "-")) }

// Variables gives the Service's links as NAME=value, in the kubelet's order.
func (s Service) Variables() []string {
	if s.ClusterIP == "" || s.ClusterIP == "None" || len(s.Ports) == 0 {
		return nil
	}
	prefix := Prefix(s.Name)
	links := []string{
		prefix + "_SERVICE_HOST=" + s.ClusterIP,
		prefix + "_SERVICE_PORT=" + strconv.Itoa(s.Ports[0].Number),
	}
	for _, port := range s.Ports {
		if port.Name != "" {
			links = append(links, prefix+"_SERVICE_PORT_"+Prefix(port.Name)+"="+strconv.Itoa(port.Number))
		}
	}
	links = append(links, prefix+"_PORT="+s.Ports[0].url(s.ClusterIP))
	for _, port := range s.Ports {
		group := port.group(prefix, s.ClusterIP)
		links = append(links, group[:]...)
	}
	return links
}

func (p Port) protocol() string {
	if p.Protocol == "" {
		return "TCP"
	}
	return strings.ToUpper(p.Protocol)
}

func (p Port) url(address string) string {
	return strings.ToLower(p.protocol()) + "://" + net.JoinHostPort(address, strconv.Itoa(p.Number))
}

// group is the four variables that every port gets.
func (p Port) group(prefix, address string) [4]string {
	number := strconv.Itoa(p.Number)
	name := prefix + "_PORT_" + number + "_" + p.protocol()
	return [4]string{
		name + "=" + p.url(address),
		name + "_PROTO=" + strings.ToLower(p.protocol()),
		name + "_PORT=" + number,
		name + "_ADDR=" + address,
	}
}
