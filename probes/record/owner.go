package record

// Owner is the container whose process a snapshot describes. It is empty for the app's.
type Owner string

// Name is "the app", or "container NAME".
func (o Owner) Name() string {
	if o == "" {
		return "the app"
	}
	return "container " + string(o)
}

// Title is Name at the start of a sentence.
func (o Owner) Title() string {
	if o == "" {
		return "The app"
	}
	return "Container " + string(o)
}
