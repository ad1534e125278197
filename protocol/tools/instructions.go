package tools

// Instructions tells a model how to use this client's tools well.
func (b *Box) Instructions() string {
	if b.settings.Cluster {
		return b.settings.clusterInstructions()
	}
	const afterStops = "A stopped call's error has an outcome: rolled_back means that nothing was written, so it is safe to try again. " +
		"After a timeout, narrow the query, or pass background: true and follow it with get_task. " +
		"A result with truncated: true is incomplete, so draw no totals from it."
	if b.settings.NoSQL {
		return "These tools run reviewed queries on DuckDB. " + afterStops
	}
	return "DuckDB, with its PostgreSQL-like dialect: " +
		"also FROM first, GROUP BY ALL, SELECT * EXCLUDE (c), QUALIFY, PIVOT, DESCRIBE and SUMMARIZE. " +
		"Find names with list_tables and list_columns, and quote them with \"double quotes\".\n" +
		"Each call is one transaction on its own connection: TEMP objects, SET, USE and variables end with it. " +
		"Keep intermediate results in herd_scratch, which is always writable: CREATE TABLE herd_scratch.t AS …\n" +
		b.aboutWrites() + afterStops + " Aggregate in SQL. Decimals, dates and integers beyond 2^53 come as exact strings.\n" +
		"Before you trust a CSV or JSON file, DESCRIBE it and look at its first lines with read_text; DuckDB can misread one in silence. " +
		"Numbers typed VARCHAR have units, thousands marks or a decimal comma " +
		"(read_csv(f, decimal_separator=',', thousands='.')), and 1.234 may mean 1234. " +
		"In dates like 01/02/2024, day and month are guessed: set dateformat. " +
		"Names like column0, or a single column, mean a title above the header, another separator or a blank row: " +
		"set skip, header, delim or null_padding. " +
		"Empty, unit and total rows count as data. A JSON array read as one row needs read_json(f, format='array')."
}
