package diagnose

// fillsTasks is true when zombies are a real part of the processes that meet the limit.
func fillsTasks(zombies, limit *fault) bool {
	return sameContainer(zombies, limit) && zombies.figure("zombies") >= leakShare*limit.figure("tasks")
}

// waitsForPages reports whether memory pressure explains a disk wait. It never explains a hung mount.
func waitsForPages(thrash, disk *fault) bool {
	if resources := disk.run.vitals().Resources; resources != nil {
		for _, v := range resources.Volumes {
			if v.Mount == disk.lead().Subject && v.Room == nil && v.UnansweredMS > 0 {
				return false
			}
		}
	}
	return sameContainer(thrash, disk)
}

func holdsMore(root, effect *fault) bool {
	return sameContainer(root, effect) && root.ownShare() >= effect.ownShare()
}

// mayHoldMore is for garbage collection, which in Go and Node.js cannot be told from the app's own computing.
func mayHoldMore(gc, effect *fault) bool {
	return holdsMore(gc, effect) || gc.doubtful() && sameContainer(gc, effect)
}
