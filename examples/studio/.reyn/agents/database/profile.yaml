name: database
role: SQL, tables, keys, queries
