---
pg_server_channel: conda-forge
pg_server_list_missing: false
