package duck

// DuckDB's library is built for the Universal C Runtime, which every Windows since 10 has. A MinGW that
// is made for the older msvcrt.dll would link both, and each has a heap, an errno and an environment
// of its own. So the folder ucrt has a libmsvcrt.a that sends the linker to the newer one alone.

/*
#cgo LDFLAGS: -L${SRCDIR}/ucrt -Wl,--wrap=__imp_CreateFileW
*/
import "C"
