# Inserts into, and rebuilds, five btree indexes on house sales. See README.md.
servers: ["18.4"]
setup: [tables.sql, generated.sql]
script: indexes.sql
rows: 50k
# One pass through the script for each arm and round.
transactions: 1
rounds: 20
