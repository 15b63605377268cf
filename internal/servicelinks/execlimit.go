package servicelinks

// The kernel's rules, from execve(2).
const (
	// MaxStringBytes bounds one argument or variable, with its closing NUL.
	MaxStringBytes = 128 << 10
	// DefaultStackBytes is the stack limit that container runtimes pass on.
	DefaultStackBytes = 8 << 20
	// PointerBytes is charged for each string besides its text.
	PointerBytes = 8

	limitFloor = 128 << 10
	limitCap   = 6 << 20
)

// typicalServiceBytes is what a Service with a 20-character name and one named port takes of the limit.
const typicalServiceBytes = 460

// ExecLimit is the room for the program's path, its arguments and the environment together.
func ExecLimit(stackLimit uint64) int {
	return int(max(min(stackLimit/4, limitCap), limitFloor))
}

// Bytes is the size of the entries with their closing NULs, as in /proc/PID/environ.
func Bytes(environ []string) int {
	total := 0
	for _, entry := range environ {
		total += len(entry) + 1
	}
	return total
}

// ExecBytes is how much of ExecLimit an environment takes, given its number of variables and its Bytes.
func ExecBytes(variables, bytes int) int { return bytes + variables*PointerBytes }

// ServicesLeft is how many more Services of the present average size fit in freeBytes. With only the API Service to go
// by, it assumes a typical size.
func ServicesLeft(freeBytes, services, linkExecBytes int) int {
	if services <= 1 || linkExecBytes <= 0 {
		services = 1
		linkExecBytes = typicalServiceBytes
	}
	return int(int64(max(freeBytes, 0)) * int64(services) / int64(linkExecBytes))
}
