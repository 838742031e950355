---
pg_server_channel: conda-forge
