-- An argument that was left out is ''. A name matches in any letter case, its own first.
asked AS (
    SELECT coalesce(nullif($database::VARCHAR, ''), current_database()) AS db, $schema::VARCHAR AS sch, $pattern::VARCHAR AS pattern
),
databases AS (SELECT database_name FROM system.main.duckdb_databases() WHERE NOT internal),
chosen_database AS (
    SELECT database_name FROM databases, asked WHERE lower(database_name) = lower(db) ORDER BY database_name <> db LIMIT 1
),
-- A nested schema is also found by its own name, unless that is another's whole name.
chosen_schemas AS (
    SELECT schema_oid, schema_name
    FROM schemas JOIN chosen_database USING (database_name), asked
    WHERE lower(sch) IN (lower(schema_name), lower(own_name))
    QUALIFY rank() OVER (ORDER BY lower(schema_name) <> lower(sch), schema_name <> sch) = 1
)
SELECT {
    database: (FROM chosen_database),
    schema: (SELECT if(count(*) > 1, (SELECT sch FROM asked), min(schema_name)) FROM chosen_schemas),
    databases: (SELECT list(database_name ORDER BY database_name) FROM databases),
    schemas: (SELECT list(schema_name ORDER BY schema_name) FROM schemas JOIN chosen_database USING (database_name)),
    tables: (
        SELECT list({schema: schema_name, name: name, type: type, comment: nullif(comment, '')} ORDER BY schema_name, type, name)
        FROM objects JOIN chosen_database USING (database_name), asked
        WHERE (schema_oid IN (SELECT schema_oid FROM chosen_schemas) OR NOT EXISTS (FROM chosen_schemas))
          AND (contains(lower(name), lower(pattern)) OR name ILIKE translate(pattern, '*?', '%_'))
    )
}
