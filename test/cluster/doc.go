// Package cluster tests the image and the plugin against the real Kubernetes of
// scripts/lab. See docs/testing.md.
package cluster
