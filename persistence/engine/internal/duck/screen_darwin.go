package duck

// CanScreen is false, as this system's linker cannot wrap a function.
const CanScreen = false

// Screen does nothing.
func Screen(func(path string, listing bool) bool) {}
