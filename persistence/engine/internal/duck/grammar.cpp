// This file is what database.go needs of DuckDB's C++ classes.

#include "cxx.hpp"

extern "C" void herdCompileGrammar() try {
	duckdb::CompiledGrammar::DefaultGrammar();
	duckdb::DuckDBKeywordHelper::Instance();
} catch (const std::exception &) { // the first statement tries again
}
