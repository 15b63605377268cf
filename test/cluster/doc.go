// Package cluster tests the image and the plugin against the real Kubernetes of
// scripts/lab. See docs/contributing.md.
package cluster
