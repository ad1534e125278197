SELECT list({name: database_name, type: type} ORDER BY database_name <> current_database(), database_name)
FROM system.main.duckdb_databases()
WHERE NOT internal
