// This file is what DuckDB's library needs on Windows beyond its own link flags.

#include <ios>

#include <windows.h>

// DuckDB's limit on the depth of an expression assumes the 8 MiB of stack that a thread has on Linux.
// The linker's default is 2 MiB, and cgo does not pass on the flag that changes it.
asm(".section .drectve\n.ascii \" -stack 0x800000\"\n.text");

// Some queries overflow any stack. To look for a handler of that takes more stack than is left, so the
// process ends at once, with the status that it would have got.
static LONG WINAPI endOnOverflow(EXCEPTION_POINTERS *raised) {
	if (raised->ExceptionRecord->ExceptionCode == EXCEPTION_STACK_OVERFLOW) {
		TerminateProcess(GetCurrentProcess(), EXCEPTION_STACK_OVERFLOW);
	}
	return EXCEPTION_CONTINUE_SEARCH;
}

[[maybe_unused]] static const auto overflowHandler = AddVectoredExceptionHandler(1, endOnOverflow);

// DuckDB locks a database by opening it with no sharing, so that not even this process could read its
// header or copy it. With reading shared, any other DuckDB is still refused: a writer because writing
// is not shared, and a reader because it does not share writing.
//
// It locks the target of a COPY likewise, which would fail on the draft of an export that we hold open.
// No database is opened with CREATE_ALWAYS.
extern "C" decltype(&CreateFileW) __real___imp_CreateFileW;

static HANDLE WINAPI openShared(LPCWSTR path, DWORD access, DWORD share, LPSECURITY_ATTRIBUTES security,
                                      DWORD creation, DWORD flags, HANDLE model) {
	share |= creation == CREATE_ALWAYS ? FILE_SHARE_READ | FILE_SHARE_WRITE : FILE_SHARE_READ;
	return __real___imp_CreateFileW(path, access, share, security, creation, flags, model);
}

extern "C" {
decltype(&CreateFileW) __wrap___imp_CreateFileW = openShared;
}

#ifndef _UCRT
// A library of threads that was built for msvcrt.dll calls setjmp by this name.
asm(".globl _setjmp\n_setjmp: jmp __intrinsic_setjmpex");

// A C++ library that was built for msvcrt.dll has this method under another name, since mbstate_t is
// another type there. It is streambuf::seekpos, which fails unless a class overrides it.
std::streampos seekNowhere(void *, std::streampos, std::ios_base::openmode) asm(
    "_ZNSt15basic_streambufIcSt11char_traitsIcEE7seekposESt4fposI9_MbstatetESt13_Ios_Openmode");

std::streampos seekNowhere(void *, std::streampos, std::ios_base::openmode) { return -1; }
#endif
