package report

// Party is whose figures a result has. It is set only in a pod whose traffic goes through a proxy.
type Party string

// The parties.
const (
	PartyApp    Party = "app"
	PartyProxy  Party = "proxy"
	PartyBoth   Party = "app-and-proxy" // the traffic passed the proxy, and the figures cover both sides
	PartyDirect Party = "direct"        // podtriage's own traffic, which the proxy did not take
)
