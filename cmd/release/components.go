package main

import "slices"

// component is code that is linked, but whose licence is in no Go module.
type component struct {
	name, notice string
	// licence is the file of its standard text, among those of Google's licence classifier.
	licence string
}

const (
	apache  = "Apache-2.0/pristine.txt"
	boost   = "BSL-1.0/pristine.txt"
	bsd2    = "BSD-2-Clause/license.txt"
	bsd3    = "BSD-3-Clause/pristine.txt"
	mit     = "MIT/pristine.txt"
	unicode = "Unicode-DFS-2016/license.txt"
	zlib    = "Zlib/license.txt"
)

// listedDuckDB is the version of the driver's libraries that inDuckDB describes. When the driver is upgraded,
// compare the list with the folder third_party of DuckDB's source, and then change this.
const listedDuckDB = "v0.20000.0"

var inDuckDB = []component{
	{"ALP", "Copyright (c) 2023 CWI, Azim Afroozeh, Leonardo Xavier Kuffo Rivero", mit},
	{"Apache Arrow's ADBC and nanoarrow", "The Apache Software Foundation", apache},
	{"Apache Parquet", "Copyright 2014 The Apache Software Foundation, 2013 Daniel Lemire, 2012-2014 Twitter", apache},
	{"Apache Thrift", "The Apache Software Foundation", apache},
	{"Brotli", "Copyright (c) 2009, 2010, 2013-2016 by the Brotli Authors", mit},
	{"concurrentqueue", "Copyright (c) 2013-2016, Cameron Desrochers", bsd2},
	{"cpp-httplib", "Copyright (c) 2017 yhirose", mit},
	{"fast_float", "the fast_float authors", mit},
	{"FastPFor", "Daniel Lemire", apache},
	{"fmt", "Copyright (c) 2012 - present, Victor Zverovich", mit},
	{"FSST", "Copyright (c) 2018-2020, CWI, TU Munich, FSU Jena", mit},
	{"hyperloglog", "Copyright (c) 2012 Art.sy, Inc.", mit},
	{"jaro_winkler", "Copyright (c) 2022 Max Bachmann", mit},
	{"jemalloc", "Copyright (C) 2002-present Jason Evans, 2007-2012 Mozilla Foundation, 2009-present Facebook, Inc.",
		bsd2},
	{"LZ4", "Copyright (c) 2011-2020, Yann Collet", bsd2},
	{"Mbed TLS", "Copyright The Mbed TLS Contributors", apache},
	{"merge sort tree", "Copyright 2022 salesforce.com, inc.", mit},
	{"miniz", "Copyright 2013-2014 RAD Game Tools and Valve Software, " +
		"2010-2014 Rich Geldreich and Tenacious Software LLC", mit},
	{"PCG", "Copyright (c) 2014-2017 Melissa O'Neill and PCG Project contributors", mit},
	{"pdqsort", "Copyright (c) 2021 Orson Peters", zlib},
	{"RE2", "Copyright (c) 2009 The RE2 Authors", bsd3},
	{"Redis's HyperLogLog and strings",
		"Copyright (c) 2006-2015 Salvatore Sanfilippo, 2015 Oran Agra, 2015 Redis Labs, Inc", bsd3},
	{"robin-hood-hashing", "Copyright (c) 2018-2021 Martin Ankerl", mit},
	{"ska_sort", "Copyright Malte Skarupke 2016", boost},
	{"skiplist", "Copyright (c) 2017-2023 Paul Ross", mit},
	{"Snappy", "Copyright 2011, Google Inc.", bsd3},
	{"t-digest", "by Ted Dunning, with changes by Adrien Grand; in C++ by Derrick R. Burns", apache},
	{"Unicode's character, collation and time zone data", "Copyright (c) Unicode, Inc.", unicode},
	{"utf8proc", "Copyright (c) 2014-2019 Steven G. Johnson, Jiahao Chen, Tony Kelman, Jonas Fonseca and others, " +
		"2009, 2013 Public Software Group e. V.", mit},
	{"vergesort", "Copyright (c) 2015 Morwenn", mit},
	{"yyjson", "Copyright (c) 2020 YaoYuan", mit},
	{"Zstandard", "Copyright (c) 2016-present, Facebook, Inc.", bsd3},
}

var everywhere = []component{
	{"Go's runtime and standard library", "Copyright 2009 The Go Authors", bsd3},
	{"SQLite", "in the public domain", "blessing/license.txt"},
}

// onWindows is linked statically there. Linux and macOS have the like as shared libraries.
var onWindows = []component{
	{"GCC's libgcc and libstdc++", "Copyright (C) Free Software Foundation, Inc., with the runtime library exception",
		"GPL-3.0/license.txt"},
	{"GCC's libgcc and libstdc++", "the exception", "GPL-3.0-with-GCC-exception/license.txt"},
	{"MinGW-w64's runtime", "Copyright (c) 2009-2016 the mingw-w64 project", "ZPL-2.1/license.txt"},
	{"MinGW-w64's gdtoa", "Copyright (C) 1997-2001 Lucent Technologies, by David M. Gay",
		"LicenseRef-MIT-Lucent/license.txt"},
	{"MinGW-w64's mathematics, in part", "Copyright (C) 1993 Sun Microsystems, Inc.", "SunPro/license.txt"},
	{"MinGW-w64's winpthreads", "Copyright (c) 2011-2016 mingw-w64 project", mit},
	{"MinGW-w64's winpthreads, in part", "Copyright (C) 2010 Lockless Inc.", bsd3},
}

func componentsOf(p platform) []component {
	all := slices.Clone(everywhere)
	for _, c := range inDuckDB {
		c.name += ", in DuckDB"
		all = append(all, c)
	}
	if p.goos == "windows" {
		all = append(all, onWindows...)
	}
	return all
}
