// Package vm tests podtriage on the lab's emulated node, which has systemd, cgroup v2, AppArmor, Yama
// and Linux 6.1. The node is slow, so these tests assert facts and never a speed. See docs/contributing.md.
package vm
