package servicelinks

import "strings"

// Breaks says what is known to fail when a link makes this variable a URL, or gives "".
func Breaks(variable string) string {
	switch variable {
	case "REDIS_PORT":
		return "Redis images and clients that read it expect a number"
	case "VLLM_PORT":
		return "vLLM expects a number and fails at start"
	case "REDISINSIGHT_PORT":
		return "RedisInsight expects a number and fails at start"
	case "KAFKA_PORT", "SCHEMA_REGISTRY_PORT", "KAFKA_REST_PORT":
		return "Confluent's image of that name exits when it is set at all"
	}
	return ""
}

// WorkloadName takes off a pod's name what controllers add: a StatefulSet's ordinal,
// or a random suffix and a ReplicaSet's hash before it.
func WorkloadName(pod string) string {
	const (
		digits    = "0123456789"
		generated = "bcdfghjklmnpqrstvwxz2456789" // the alphabet of generated names
	)
	if name, ok := cutWord(pod, generated, 5, 5); ok {
		name, _ = cutWord(name, generated, 6, 10)
		return name
	}
	name, _ := cutWord(pod, digits, 1, 4)
	return name
}

func cutWord(name, alphabet string, shortest, longest int) (string, bool) {
	dash := strings.LastIndexByte(name, '-')
	word := name[dash+1:]
	if dash <= 0 || len(word) < shortest || len(word) > longest || strings.Trim(word, alphabet) != "" {
		return name, false
	}
	return name[:dash], true
}
