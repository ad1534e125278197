package duck

// DuckDB brings jemalloc for its buffers, and leaves its many small objects to
// the C library, whose allocator takes a fifth of a small query's time. Defining
// these names gives jemalloc to the whole process, loaded extensions included,
// so no pointer can be freed by the wrong one.

/*
#include <stddef.h>

void *duckdb_je_malloc(size_t);
void *duckdb_je_calloc(size_t, size_t);
void *duckdb_je_realloc(void *, size_t);
void *duckdb_je_aligned_alloc(size_t, size_t);
void *duckdb_je_valloc(size_t);
int duckdb_je_posix_memalign(void **, size_t, size_t);
size_t duckdb_je_malloc_usable_size(void *);
void duckdb_je_free(void *);
int duckdb_je_mallctl(const char *, void *, size_t *, void *, size_t);

void *malloc(size_t size) { return duckdb_je_malloc(size); }
void *calloc(size_t count, size_t size) { return duckdb_je_calloc(count, size); }
void *realloc(void *old, size_t size) { return duckdb_je_realloc(old, size); }
void *aligned_alloc(size_t alignment, size_t size) { return duckdb_je_aligned_alloc(alignment, size); }
void *memalign(size_t alignment, size_t size) { return duckdb_je_aligned_alloc(alignment, size); }
void *valloc(size_t size) { return duckdb_je_valloc(size); }
int posix_memalign(void **out, size_t alignment, size_t size) { return duckdb_je_posix_memalign(out, alignment, size); }
size_t malloc_usable_size(void *pointer) { return duckdb_je_malloc_usable_size(pointer); }
void free(void *pointer) { duckdb_je_free(pointer); }

// 4096 is jemalloc's number for all arenas.
static void purge(void) { duckdb_je_mallctl("arena.4096.purge", NULL, NULL, NULL, 0); }
*/
import "C"

// ReturnMemory gives the allocator's free pages back to the system, which it does by itself only while it is in use.
func ReturnMemory() { C.purge() }
