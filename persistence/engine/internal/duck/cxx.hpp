// The library ships without its C++ headers. These are the few declarations that
// this package needs beyond the C API. They are those of DuckDB 2.0.0, and tests
// compare every slot and behaviour that they rest on with the library.

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>

namespace duckdb {

class AttachedDatabase;
class ClientContext;
class FileOpener;
class SchemaCatalogEntry;
struct FileGlobInput;

template <class T, bool SAFE = true> struct optional_ptr {
	T *pointer;
};

struct Identifier {
	std::string name;
};

struct OpenFileInfo {
	std::string path;
	std::shared_ptr<void> extended_info;
};

// Result stands for any object that a method returns through a hidden pointer.
// It is only ever passed on, so it is never copied or destroyed here.
struct Result {
	Result(const Result &);
};

// Object is the start of any object with virtual methods. Their table has one
// layout wherever the C++ ABI is Itanium's, as with GCC and Clang.
struct Object {
	// header counts the entries before the first method: the offset to the top, and the type.
	static constexpr int header = 2;

	void **methods;
};

class CompiledGrammar {
public:
	static std::shared_ptr<CompiledGrammar> DefaultGrammar();
};

class DuckDBKeywordHelper {
public:
	static DuckDBKeywordHelper &Instance();
};

class DatabaseInstance {
public:
	static DatabaseInstance &GetDatabase(ClientContext &);
};

class DatabaseManager {
public:
	static DatabaseManager &Get(ClientContext &);
	void SetDefaultDatabase(const Identifier &);
};

class FileSystem : public Object {
public:
	static FileSystem &GetFileSystem(ClientContext &);
	static FileSystem &GetLocal(DatabaseInstance &);
	Result Glob(const std::string &, const FileGlobInput &, optional_ptr<FileOpener>);
};

class Catalog : public Object {
public:
	static Catalog &GetCatalog(ClientContext &, const Identifier &);
	static Catalog &GetSystemCatalog(ClientContext &);
	AttachedDatabase &GetAttached();
	SchemaCatalogEntry &GetSchema(ClientContext &, const Identifier &);
};

class TransactionManager : public Object {
public:
	static TransactionManager &Get(AttachedDatabase &);
};

class MetaTransaction {
public:
	static MetaTransaction &Get(ClientContext &);
};

// ValidChecker has more members after these.
class ValidChecker {
public:
	static ValidChecker &Get(MetaTransaction &);

	std::mutex invalidate_lock;
	std::atomic<bool> is_invalidated;
};

enum class CatalogType : uint8_t { TABLE_FUNCTION_ENTRY = 25 };

class CatalogSet {
public:
	bool DropEntry(ClientContext &, const Identifier &, bool cascade, bool allow_drop_internal);
};

class DuckSchemaEntry {
public:
	CatalogSet &GetCatalogSet(CatalogType);
};

} // namespace duckdb

// contextOf unwraps a duckdb_client_context, which starts with a reference.
inline duckdb::ClientContext &contextOf(void *wrapper) { return **static_cast<duckdb::ClientContext **>(wrapper); }

// throwIfRefused takes what Go has answered. DuckDB reads the type of an exception from its JSON.
inline void throwIfRefused(char *refusal) {
	if (refusal) {
		std::unique_ptr<char, void (*)(void *)> owned(refusal, std::free);
		throw std::runtime_error(refusal);
	}
}
