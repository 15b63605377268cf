package record

// Manifests is what a set of Kubernetes objects says of the pods that run from them.
// It is read from files, not measured in a pod.
type Manifests struct {
	Objects int `json:"objects"`
	// ServicesKnown is false when the input holds no Service, so that links cannot be predicted.
	ServicesKnown bool `json:"services_known"`
	// Workloads counts the workloads and the pods that belong to none.
	Workloads  int                 `json:"workloads"`
	Namespaces []ManifestNamespace `json:"namespaces,omitempty"`
	ExecProbes ManifestExecProbes  `json:"exec_probes"`
	// UnreadFiles counts the files of a folder that could not be read whole, and Unread lists the first.
	UnreadFiles int          `json:"unread_files,omitempty"`
	Unread      []UnreadFile `json:"unread,omitempty"`
}

// UnreadFile is a file that could not be read to its end. The objects after the error are missing.
type UnreadFile struct {
	File string `json:"file"`
	// Reason starts with the file's name.
	Reason string `json:"reason"`
}

// ManifestNamespace is the links that a new pod would get in one namespace.
// The counts include the API Service, which is linked everywhere.
type ManifestNamespace struct {
	Name          string `json:"name"`
	Services      int    `json:"services"`
	LinkVariables int    `json:"link_variables"`
	Bytes         int    `json:"bytes"`
	// NameBytes is the size of the variables' names alone.
	NameBytes int `json:"name_bytes"`
	// Unapplied counts Services that have no address yet, and were given a typical one.
	Unapplied int `json:"unapplied,omitempty"`
	// LinksOn and LinksOff count the workloads by enableServiceLinks. WithLinks lists the largest that have it on.
	LinksOn    int                 `json:"links_on"`
	LinksOff   int                 `json:"links_off"`
	WithLinks  []ManifestWorkload  `json:"with_links,omitempty"`
	Collisions []ManifestCollision `json:"collisions,omitempty"`
}

// ManifestCollision is a link whose name may mean something else to an app.
type ManifestCollision struct {
	Variable string `json:"variable"`
	Value    string `json:"value"`
	// Services has two or more names when their links clash with each other.
	Services []string `json:"services,omitempty"`
	// Exposed counts the workloads that get the variable and may read it. Workloads lists the first.
	Exposed   int                `json:"exposed"`
	Workloads []ManifestWorkload `json:"workloads,omitempty"`
}

// ManifestExecProbes is the steady load of liveness and readiness probes that run a command.
type ManifestExecProbes struct {
	Probes         int     `json:"probes"`
	ExecsPerSecond float64 `json:"execs_per_second"`
	StartupProbes  int     `json:"startup_probes,omitempty"`
	// NodeCount is 0 when the input does not tell.
	NodeCount int `json:"node_count"`
	// UnplacedPerSecond is the part of the load whose pods have no node yet.
	UnplacedPerSecond float64            `json:"unplaced_per_second,omitempty"`
	Worst             []ManifestWorkload `json:"worst,omitempty"`
	Nodes             []ManifestNode     `json:"nodes,omitempty"`
}

// ManifestNode is the load of the pods that are placed on one node.
type ManifestNode struct {
	Name           string             `json:"name"`
	Probes         int                `json:"probes"`
	ExecsPerSecond float64            `json:"execs_per_second"`
	Worst          []ManifestWorkload `json:"worst,omitempty"`
}

// ManifestWorkload is a workload with its pods, or a pod that belongs to none.
type ManifestWorkload struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Namespace is empty when the manifest names none.
	Namespace string `json:"namespace,omitempty"`
	File      string `json:"file,omitempty"`
	Pods      int    `json:"pods"`
	// UsesLink is a link that its commands or variables refer to.
	UsesLink       string          `json:"uses_link,omitempty"`
	ExecsPerSecond float64         `json:"execs_per_second,omitempty"`
	ExecProbes     []ManifestProbe `json:"exec_probes,omitempty"`
}

// ManifestProbe is one exec probe of a container.
type ManifestProbe struct {
	Container string `json:"container"`
	Sidecar   bool   `json:"sidecar,omitempty"`
	Kind      string `json:"kind"`
	Command   string `json:"command"`
	PeriodS   int    `json:"period_s"`
	// Port is the first TCP port that the container declares.
	Port int `json:"port,omitempty"`
}
