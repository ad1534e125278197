// The linker sends DuckDB's calls of open and opendir here. See screen_linux.go.

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "_cgo_export.h"

int __real_open(const char *path, int flags, ...);
DIR *__real_opendir(const char *path);

static atomic_bool screening;

void herdStartScreening(void) { screening = true; }

int __wrap_open(const char *path, int flags, ...) {
	va_list rest;
	va_start(rest, flags);
	mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
	va_end(rest);
	if (screening && (flags & O_ACCMODE) == O_RDONLY && !herdAllows((char *)path, false)) {
		errno = EACCES;
		return -1;
	}
	return __real_open(path, flags, mode);
}

DIR *__wrap_opendir(const char *path) {
	if (screening && !herdAllows((char *)path, true)) {
		errno = EACCES;
		return NULL;
	}
	return __real_opendir(path);
}
