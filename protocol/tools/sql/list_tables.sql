WITH
-- An argument that was left out is ''. A name matches in any letter case, its own first.
asked AS (
    SELECT coalesce(nullif($database::VARCHAR, ''), current_database()) AS db, $schema::VARCHAR AS sch, $pattern::VARCHAR AS pattern
),
databases AS (SELECT database_name FROM system.main.duckdb_databases() WHERE NOT internal),
chosen_database AS (
    SELECT database_name FROM databases, asked WHERE lower(database_name) = lower(db) ORDER BY database_name <> db LIMIT 1
),
schemas AS (SELECT schema_name FROM system.main.duckdb_schemas() JOIN chosen_database USING (database_name)),
chosen_schema AS (
    SELECT schema_name FROM schemas, asked WHERE lower(schema_name) = lower(sch) ORDER BY schema_name <> sch LIMIT 1
),
objects AS (
    SELECT database_name, schema_name, table_name AS name, 'table' AS type, comment FROM system.main.duckdb_tables()
    UNION ALL
    SELECT database_name, schema_name, view_name, 'view', comment FROM system.main.duckdb_views() WHERE NOT internal
)
SELECT {
    database: (FROM chosen_database),
    schema: (FROM chosen_schema),
    databases: (SELECT list(database_name ORDER BY database_name) FROM databases),
    schemas: (SELECT list(schema_name ORDER BY schema_name) FROM schemas),
    tables: (
        SELECT list({schema: schema_name, name: name, type: type, comment: nullif(comment, '')} ORDER BY schema_name, type, name)
        FROM objects JOIN chosen_database USING (database_name), asked
        WHERE schema_name = coalesce((FROM chosen_schema), schema_name)
          AND (contains(lower(name), lower(pattern)) OR name ILIKE translate(pattern, '*?', '%_'))
    )
}
