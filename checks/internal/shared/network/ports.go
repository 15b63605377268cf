package network

import (
	"net/netip"
	"slices"
)

// Port is 0 for a Unix socket.
func Port(address string) uint16 {
	parsed, _ := netip.ParseAddrPort(address)
	return parsed.Port()
}

// IsDatabase is true of the usual ports of PostgreSQL, PgBouncer, MySQL, SQL Server, Oracle, CockroachDB,
// Cassandra and memcached. No call to those waits by design.
func IsDatabase(address string) bool {
	return slices.Contains([]uint16{5432, 6432, 3306, 1433, 1521, 26257, 9042, 11211}, Port(address))
}

// IsBroker is true of the usual ports of Redis, Kafka, RabbitMQ, NATS, etcd and Consul, whose clients block until there is news.
func IsBroker(address string) bool {
	return slices.Contains([]uint16{6379, 9092, 9093, 5671, 5672, 4222, 2379, 8500}, Port(address))
}
