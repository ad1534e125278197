-- The start of a catalog query: the schemas, and the tables and views in them.
WITH RECURSIVE
paths AS (
    SELECT oid, database_name, [schema_name] AS parts FROM system.main.duckdb_schemas() WHERE parent_schema_oid IS NULL
    UNION ALL
    SELECT child.oid, child.database_name, list_append(parts, child.schema_name)
    FROM paths JOIN system.main.duckdb_schemas() child ON child.parent_schema_oid = paths.oid
),
keywords AS (SELECT list(keyword_name) AS reserved FROM system.main.duckdb_keywords() WHERE keyword_category <> 'unreserved'),
spelled AS (
    SELECT oid, database_name, parts, list_transform(parts, lambda part: '"' || replace(part, '"', '""') || '"') AS quoted,
        array_to_string(list_transform(parts, lambda part, i:
            if(regexp_full_match(part, '[\pL_][\pL\d_]*') AND NOT list_contains(reserved, lower(part)), part, quoted[i])), '.') AS dotted
    FROM paths, keywords
),
-- A nested schema goes by its path as SQL spells it, in quotes if another schema has those very letters for its name.
schemas AS (
    SELECT oid AS schema_oid, database_name, parts[-1] AS own_name,
        CASE
            WHEN len(parts) = 1 THEN parts[1]
            WHEN (database_name, lower(dotted)) IN (SELECT database_name, lower(parts[1]) FROM paths) THEN array_to_string(quoted, '.')
            ELSE dotted
        END AS schema_name
    FROM spelled
),
objects AS (
    FROM schemas JOIN (
        SELECT schema_oid, table_oid AS oid, table_name AS name, 'table' AS type, comment FROM system.main.duckdb_tables()
        UNION ALL
        SELECT schema_oid, view_oid, view_name, 'view', comment FROM system.main.duckdb_views() WHERE NOT internal
    ) USING (schema_oid)
),
