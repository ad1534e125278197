//go:build !linux || !amd64

package duck

// ReturnMemory does nothing where the C library's allocator is in use.
func ReturnMemory() {}
