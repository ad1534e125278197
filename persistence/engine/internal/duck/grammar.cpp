// This file is what database.go needs of DuckDB's C++ classes.

#include "cxx.hpp"

extern "C" void herdCompileGrammar() try {
	duckdb::CompiledGrammar::DefaultGrammar();
} catch (const std::exception &) { // the first statement tries again
}
