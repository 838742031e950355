CREATE TABLE readings (sensor int, value int) PARTITION BY LIST (sensor);
SELECT format('CREATE TABLE readings_%s PARTITION OF readings FOR VALUES IN (%s)', n, n)
FROM generate_series(1, :partitions) n \gexec
CREATE INDEX ON readings (value);
