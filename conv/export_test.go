package conv

// ShareSmallJobs makes even the smallest layer use all its threads, until the test ends.
func ShareSmallJobs(t interface{ Cleanup(func()) }) {
	usual := stepsPerThread
	stepsPerThread = 1
	t.Cleanup(func() { stepsPerThread = usual })
}
