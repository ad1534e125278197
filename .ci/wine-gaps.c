// Go needs two things that every Windows has, and Wine 8 lacks. .ci/windows builds this file as the
// bcryptprimitives.dll of its Wine, at an address just above that of ntdll.dll.

#include <windows.h>
#include <ntsecapi.h>

// Go takes its random numbers from this library, and loads it first.
__declspec(dllexport) BOOL WINAPI ProcessPrng(BYTE *to, SIZE_T size) { return RtlGenRandom(to, size); }

// Wine cannot delete as POSIX does. Go then deletes in the old way, if told "not supported" as by a FAT disk.
static LONG (WINAPI *set_information)(HANDLE, void *, void *, ULONG, int);

static LONG WINAPI set_or_refuse(HANDLE file, void *status, void *information, ULONG size, int class) {
	enum { FileDispositionInformationEx = 64, not_supported = (LONG)0xC00000BB };
	if (class == FileDispositionInformationEx) return not_supported;
	return set_information(file, status, information, size, class);
}

// This changes ntdll's table of exports, whose entries are offsets of 32 bits.
BOOL WINAPI DllMain(HINSTANCE self, DWORD reason, void *unused) {
	if (reason != DLL_PROCESS_ATTACH) return TRUE;
	char *ntdll = (char *)GetModuleHandleA("ntdll.dll");
	set_information = (void *)GetProcAddress((HMODULE)ntdll, "NtSetInformationFile");
	IMAGE_NT_HEADERS *headers = (void *)(ntdll + ((IMAGE_DOS_HEADER *)ntdll)->e_lfanew);
	IMAGE_EXPORT_DIRECTORY *exports = (void *)(ntdll + headers->OptionalHeader.DataDirectory[0].VirtualAddress);
	DWORD *entry = (void *)(ntdll + exports->AddressOfFunctions), was;
	while (ntdll + *entry != (char *)set_information) entry++;
	VirtualProtect(entry, sizeof *entry, PAGE_READWRITE, &was);
	*entry = (char *)set_or_refuse - ntdll;
	return ntdll + *entry == (char *)set_or_refuse;
}
