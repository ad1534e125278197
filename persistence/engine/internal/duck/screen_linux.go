package duck

/*
#cgo LDFLAGS: -Wl,--wrap=open -Wl,--wrap=opendir
#include <stdbool.h>

void herdStartScreening(void);
*/
import "C"

import "sync/atomic"

// CanScreen says that [Screen] works on this system.
const CanScreen = true

var screen atomic.Pointer[func(path string, listing bool) bool]

// Screen has every DuckDB of the process ask allows before it opens a file to
// read it, or a folder to list it. DuckDB's own sandbox is a list of folders
// with no exceptions, and its C API has no hook beneath the readers. So the
// linker puts one between DuckDB and libc, which no spelling of SQL can avoid.
func Screen(allows func(path string, listing bool) bool) {
	screen.Store(&allows)
	C.herdStartScreening()
}

//export herdAllows
func herdAllows(path *C.char, listing C.bool) C.bool {
	return C.bool((*screen.Load())(C.GoString(path), bool(listing)))
}
