// This file puts the screen of screen.go between a connection and its files.
//
// Each connection has a file system object of its own, through which every
// reader and writer goes, on whatever thread it runs. The C API has no hook
// there, so the object is given a copy of its table of virtual methods, in which
// those that take a path ask Go first. That needs no help from the linker.

#include <algorithm>
#include <functional>
#include <mutex>
#include <unordered_set>
#include <vector>

#ifndef _WIN32
#include <dlfcn.h>
#endif

#include "cxx.hpp"

extern "C" {
#include "_cgo_export.h"
}

using std::string;

namespace {

using duckdb::FileSystem;
using duckdb::OpenFileInfo;
using duckdb::Result;

// Slot is a method's place in the table of DuckDB 2.0.0's OpenerFileSystem.
// A test compares these with the library, and looks for methods that are missing.
enum Slot {
	MemoryMapFile = 3,
	GetStatsIfExists = 15,
	DirectoryExists = 17,
	CreateDirectory = 18,
	CreateDirectoryExtended = 19,
	CreateDirectoriesRecursive = 20,
	RemoveDirectory = 21,
	RemoveDirectoryExtended = 22,
	MoveFile = 24,
	FileExists = 25,
	IsPipe = 26,
	RemoveFile = 27,
	TryRemoveFile = 28,
	RemoveFiles = 29,
	Glob = 36,
	OpenFileExtended = 58,
	ListFilesExtended = 60,
	GlobFilesExtended = 62,
	SupportsGlobExtended = 63,
	Slots = 66,
};

// Screen is a file system's own copy of its table of methods.
struct Screen {
	static constexpr int header = duckdb::Object::header;

	// This comes first, so that the table leads back to the screen.
	void *copy[header + Slots];
	void **original;

	// globbed has the files that Go has let a pattern yield in this call. To ask
	// again at each opening would slow a scan of many small files by a fifth.
	std::unordered_set<string> globbed;
	std::mutex mutex;

	explicit Screen(void **methods);
	void **methods() { return copy + header; }
	static Screen &of(FileSystem *files) { return *reinterpret_cast<Screen *>(files->methods - header); }

	bool hasGlobbed(const string &path) {
		std::lock_guard lock(mutex);
		return globbed.count(path) > 0;
	}
};

thread_local bool extensionsBarred;

// Word is an argument that is passed on unread. All of them are pointers.
using Word = void *;

template <class Returns, class... Arguments> Returns callOriginal(Slot slot, FileSystem *files, Arguments... arguments) {
	auto method = reinterpret_cast<Returns (*)(FileSystem *, Arguments...)>(Screen::of(files).original[slot]);
	return method(files, arguments...);
}

char *text(const string &path) { return const_cast<char *>(path.c_str()); }

void check(FileSystem *files, const string &path, bool writes) {
	if (writes || !Screen::of(files).hasGlobbed(path)) {
		throwIfRefused(herdCheck(files, text(path), writes, extensionsBarred));
	}
}

// reads, writes and opens serve a method whose first argument is a path, or starts with one.
template <Slot slot, class Returns, class... Rest> Returns reads(FileSystem *files, const string *path, Rest... rest) {
	check(files, *path, false);
	return callOriginal<Returns>(slot, files, path, rest...);
}

template <Slot slot, class Returns, class... Rest> Returns writes(FileSystem *files, const string *path, Rest... rest) {
	check(files, *path, true);
	return callOriginal<Returns>(slot, files, path, rest...);
}

template <Slot slot, class... Rest> Result opens(FileSystem *files, const string *path, const uint64_t *flags, Rest... rest) {
	// Every writer has one of these. ATTACH opens a file for writing with none, to read its header.
	constexpr uint64_t create = 1 << 3, truncate = 1 << 4, append = 1 << 5;
	check(files, *path, *flags & (create | truncate | append));
	return callOriginal<Result>(slot, files, path, flags, rest...);
}

bool isHidden(FileSystem *files, const string &path) {
	return !Screen::of(files).hasGlobbed(path) && herdHides(files, text(path), extensionsBarred);
}

template <Slot slot> bool exists(FileSystem *files, const string *path, Word opener) {
	return !isHidden(files, *path) && reads<slot, bool>(files, path, opener);
}

void moveFile(FileSystem *files, const string *from, const string *to, Word opener) {
	check(files, *to, true);
	writes<MoveFile, void>(files, from, to, opener);
}

void removeFiles(FileSystem *files, const std::vector<string> *paths, Word opener) {
	for (auto &path : *paths) {
		check(files, path, true);
	}
	callOriginal<void>(RemoveFiles, files, paths, opener);
}

using Visitor = std::function<void(OpenFileInfo &)>;

bool listFiles(FileSystem *files, const string *folder, const Visitor *visit, Word opener) {
	const Visitor visitShown = [&](OpenFileInfo &entry) {
		const string path = *folder + "/" + entry.path;
		char *shown = text(path);
		std::free(herdFilter(files, text(*folder), &shown, 1));
		if (shown) {
			(*visit)(entry);
		}
	};
	return !isHidden(files, *folder) && reads<ListFilesExtended, bool>(files, folder, &visitShown, opener);
}

std::vector<OpenFileInfo> glob(FileSystem *files, const string *pattern, Word opener) {
	throwIfRefused(herdCheckPattern(files, text(*pattern), false));
	auto found = callOriginal<std::vector<OpenFileInfo>>(Glob, files, pattern, opener);
	std::vector<char *> paths;
	for (auto &file : found) {
		paths.push_back(text(file.path));
	}
	throwIfRefused(herdFilter(files, text(*pattern), paths.data(), paths.size()));

	std::vector<OpenFileInfo> shown;
	auto &screen = Screen::of(files);
	std::lock_guard lock(screen.mutex);
	for (size_t i = 0; i < found.size(); i++) {
		if (paths[i]) {
			screen.globbed.insert(found[i].path);
			shown.push_back(std::move(found[i]));
		}
	}
	if (shown.empty()) {
		throwIfRefused(herdCheckPattern(files, text(*pattern), true));
	}
	return shown;
}

// DuckDB's own list of files expands as it is read, past the screen. Told that
// there is no such list, DuckDB makes one of what glob returns.
bool hasLazyGlob(FileSystem *) { return false; }

Result globAtOnce(FileSystem *files, const string *pattern, const duckdb::FileGlobInput *input, duckdb::FileOpener *opener) {
	return files->Glob(*pattern, *input, {opener});
}

Screen::Screen(void **methods) : original(methods) {
	std::copy(original - header, original + Slots, copy);
	auto replace = [this](Slot slot, auto *method) { copy[header + slot] = reinterpret_cast<void *>(method); };
	replace(MemoryMapFile, &opens<MemoryMapFile, Word, Word>);
	replace(GetStatsIfExists, &reads<GetStatsIfExists, Result, Word>);
	replace(OpenFileExtended, &opens<OpenFileExtended, Word>);
	replace(DirectoryExists, &exists<DirectoryExists>);
	replace(FileExists, &exists<FileExists>);
	replace(IsPipe, &exists<IsPipe>);
	replace(CreateDirectory, &writes<CreateDirectory, void, Word>);
	replace(CreateDirectoryExtended, &writes<CreateDirectoryExtended, bool, Word, Word>);
	replace(CreateDirectoriesRecursive, &writes<CreateDirectoriesRecursive, void, Word>);
	replace(RemoveDirectory, &writes<RemoveDirectory, void, Word>);
	replace(RemoveDirectoryExtended, &writes<RemoveDirectoryExtended, bool, Word, Word>);
	replace(RemoveFile, &writes<RemoveFile, void, Word>);
	replace(TryRemoveFile, &writes<TryRemoveFile, bool, Word>);
	replace(MoveFile, &moveFile);
	replace(RemoveFiles, &removeFiles);
	replace(ListFilesExtended, &listFiles);
	replace(Glob, &glob);
	replace(GlobFilesExtended, &globAtOnce);
	replace(SupportsGlobExtended, &hasLazyGlob);
}

} // namespace

void *herdClientFiles(void *context) { return &FileSystem::GetFileSystem(contextOf(context)); }

void *herdInstanceFiles(void *context) {
	return &FileSystem::GetLocal(duckdb::DatabaseInstance::GetDatabase(contextOf(context)));
}

void herdAddScreen(void *system) {
	auto files = static_cast<FileSystem *>(system);
	files->methods = (new Screen(files->methods))->methods();
}

void herdResetScreen(void *system) { Screen::of(static_cast<FileSystem *>(system)).globbed = {}; }

void herdRemoveScreen(void *system) {
	auto files = static_cast<FileSystem *>(system);
	std::unique_ptr<Screen> screen(&Screen::of(files));
	files->methods = screen->original;
}

void herdBarExtensions(bool barred) { extensionsBarred = barred; }

const char *herdMethodName(void *system, int slot, bool *screened) {
#ifdef _WIN32
	return nullptr; // an .exe does not know the names of its functions
#else
	auto &screen = Screen::of(static_cast<FileSystem *>(system));
	Dl_info symbol;
	if (slot >= Slots || !dladdr(screen.original[slot], &symbol)) {
		return nullptr;
	}
	*screened = screen.methods()[slot] != screen.original[slot];
	return symbol.dli_sname;
#endif
}
