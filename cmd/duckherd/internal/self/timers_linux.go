package self

// While anything runs, Go's monitor thread wakes every 20 µs, which was half of
// the wake-ups of a small call. Here the kernel may put off a timer by 1 ms.
// Threads inherit that, so it is set before Go starts any.

/*
#include <sys/prctl.h>

__attribute__((constructor)) static void slacken_timers(void) { prctl(PR_SET_TIMERSLACK, 1000000, 0, 0, 0); }
*/
import "C"
