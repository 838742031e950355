---
pg_config_disk_path: /
pg_config_memory_bytes: 0
