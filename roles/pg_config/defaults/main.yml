---
pg_config_disk_path: /
pg_config_memory_bytes: 0
pg_config_wal_bytes: 0
pg_config_concurrent: true
