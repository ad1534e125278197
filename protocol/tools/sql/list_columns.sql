-- An argument that was left out is ''. So is the schema that list_tables calls 'all'.
asked AS (
    SELECT $table::VARCHAR AS tbl, lower($database::VARCHAR) AS db, lower($schema::VARCHAR) AS sch, lower(replace($table::VARCHAR, '"', '')) AS bare
),
-- The name as it stands comes before the name read as a path, and the current database and schema before others.
matches AS (
    SELECT objects.*,
        16 * (lower(name) <> lower(tbl))::INT
        + 8 * (lower(schema_name) <> sch)::INT
        + 4 * (database_name <> current_database())::INT
        + 2 * (schema_name <> current_schema())::INT
        + (name <> tbl)::INT AS rank
    FROM objects, asked
    WHERE db IN ('', lower(database_name))
      AND sch IN ('', 'all', lower(schema_name), lower(own_name))
      AND (lower(name) = lower(tbl) OR bare IN (
          lower(name), lower(replace(schema_name, '"', '') || '.' || name), lower(database_name || '.' || name),
          lower(database_name || '.' || replace(schema_name, '"', '') || '.' || name)))
),
described AS (
    SELECT matches.database_name, matches.schema_name, name, type, rank,
        list({name: column_name, type: data_type, nullable: is_nullable, comment: nullif(c.comment, '')} ORDER BY column_index) AS columns
    FROM matches JOIN system.main.duckdb_columns() c ON table_oid = oid
    GROUP BY ALL
),
near AS (
    SELECT objects.*, jaro_winkler_similarity(lower(name), left(split_part(bare, '.', -1), 200)) AS likeness
    FROM objects, asked
    WHERE likeness > 0.7 OR contains(lower(name), bare)
    ORDER BY likeness DESC, name
    LIMIT 3
)
SELECT {
    matches: (SELECT list({database: database_name, schema: schema_name, name: name, type: type, rank: rank, columns: columns} ORDER BY rank) FROM described),
    "similar": (SELECT list({database: database_name, schema: schema_name, name: name} ORDER BY likeness DESC, name) FROM near)
}
