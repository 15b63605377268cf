package record

// Origin says whose environment a figure is about.
type Origin string

// The origins of an environment.
const (
	OriginSelf Origin = "self" // podtriage's own; in a debug container, it has the links that the app will get when it restarts
	OriginApp  Origin = "app"  // what the app started with
	OriginFile Origin = "file" // Options.EnvFile
)

// Env describes environments. It holds no values but the addresses and ports of Services.
type Env struct {
	Sources []Environment `json:"sources,omitempty"`
	Drift   *Drift        `json:"drift,omitempty"` // nil unless the app's environment was read
}

// Obstacle is why an environment could not be read.
type Obstacle string

// The obstacles.
const (
	ObstacleNoProcess   Obstacle = "no-process"
	ObstacleDenied      Obstacle = "denied"
	ObstacleOverwritten Obstacle = "overwritten"
)

// Environment is one environment's size and make-up.
type Environment struct {
	Origin   Origin   `json:"origin"`
	Obstacle Obstacle `json:"obstacle,omitempty"` // when set, the rest is empty

	EnvSize
	// UsedBytes and LimitBytes are as execve counts them, without a command line.
	UsedBytes  int `json:"used_bytes"`
	LimitBytes int `json:"limit_bytes"`
	// LimitAssumed is true when LimitBytes comes from the default stack limit, because the real one could not be read.
	LimitAssumed bool `json:"limit_assumed,omitempty"`
	// NameListBytes is the size of one argument that lists every name as "${NAME} ", as nginx's image makes it.
	NameListBytes int    `json:"name_list_bytes"`
	LongestName   string `json:"longest_name,omitempty"` // of the longest variable
	LongestBytes  int    `json:"longest_bytes"`

	// Heaviest is the largest few of AllServices. A saved report keeps only these.
	Heaviest    []LinkedService `json:"heaviest_services,omitempty"`
	AllServices []LinkedService `json:"-"`
	Clashes     []Clash         `json:"clashes,omitempty"`
}

// EnvSize counts an environment. Bytes include each variable's closing NUL.
type EnvSize struct {
	Variables     int `json:"variables"`
	Bytes         int `json:"bytes"`
	LinkVariables int `json:"link_variables"`
	LinkBytes     int `json:"link_bytes"`
	Services      int `json:"services"`
}

// LinkedService is a Service that has links in an environment.
type LinkedService struct {
	Name      string `json:"name"`
	Address   string `json:"address"`
	Ports     int    `json:"ports"`
	Variables int    `json:"variables"`
	Bytes     int    `json:"bytes"`
}

// Clash is a Service link that sets NAME_PORT to a URL, where the app may expect a number: NAME is its own name, or one
// known to break.
type Clash struct {
	Variable string `json:"variable"`
	Value    string `json:"value"`
	// Overridden is true when the app's own env sets this variable, so the link never reaches it.
	Overridden bool `json:"overridden,omitempty"`
}

// Drift is how today's Services differ from those that the app started with.
type Drift struct {
	Added   DriftedServices `json:"added"`
	Removed DriftedServices `json:"removed"`
	Changed DriftedServices `json:"changed"` // another address, or other ports
	// Cleared is true when the app lacks even KUBERNETES_SERVICE_HOST, which the kubelet gives every container.
	Cleared bool `json:"cleared,omitempty"`
}

// DriftedServices counts Services and names the first few.
type DriftedServices struct {
	Count int      `json:"count"`
	Names []string `json:"names,omitempty"`
}
