servers: [17.10, 18.4]
setup: shop.sql
queries: postgresql.csv
rounds: 8
seconds: 0.05
