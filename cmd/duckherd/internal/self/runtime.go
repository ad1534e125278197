package self

// ballast counts as live memory, and costs none as it is never touched. Without
// it the heap is so small that every few results start a garbage collection.
var ballast []byte //nolint:unused // only the collector looks at it

// CollectLessOften suits a process that serves calls.
func CollectLessOften() { ballast = make([]byte, 8<<20) }
