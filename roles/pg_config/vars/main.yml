---
# Every value is a string: YAML would turn off into False.
__pg_config_published:
  autovacuum_max_workers: "4"
  autovacuum_naptime: 10s
  bgwriter_delay: 100ms
  bgwriter_lru_maxpages: "2000"
  checkpoint_timeout: 1800s
  checkpoint_warning: 1800s
  full_page_writes: "on"
  huge_pages: "off"
  log_autovacuum_min_duration: "0"
  log_checkpoints: "on"
  max_parallel_workers: "0"
  max_parallel_workers_per_gather: "0"
  max_wal_size: 40GB
  min_wal_size: 20GB
  synchronous_commit: "off"
  track_io_timing: "on"
  wal_level: replica
  wal_sync_method: fdatasync

__pg_config_2023:
  autovacuum_vacuum_cost_delay: 2ms
  autovacuum_vacuum_cost_limit: "2000"
  shared_buffers: 10GB

__pg_config_2026:
  autovacuum_vacuum_cost_delay: 1ms
  autovacuum_vacuum_cost_limit: "4000"
  autovacuum_vacuum_insert_scale_factor: "0.05"
  autovacuum_vacuum_scale_factor: "0.05"
  autovacuum_work_mem: 256MB
  checkpoint_completion_target: "0.9"
  jit: "off"
  shared_buffers: 23GB
  wal_compression: "off"

# Each preset is a list of layers. pg_config_resolve gives the default one its two sizes.
__pg_config_presets:
  default:
    - checkpoint_timeout: 1800s
      huge_pages: "off"
      jit: "off"
      max_parallel_maintenance_workers: "0"
      max_parallel_workers_per_gather: "0"
      max_wal_size: auto
      shared_buffers: auto
      synchronous_commit: "off"
  a1:
    - "{{ __pg_config_published }}"
    - "{{ __pg_config_2023 }}"
    - wal_compression: lz4
  a2:
    - "{{ __pg_config_published }}"
    - "{{ __pg_config_2023 }}"
    - backend_flush_after: 256kB
      wal_compression: "off"
  x10a:
    - "{{ __pg_config_published }}"
    - "{{ __pg_config_2026 }}"
    - vacuum_buffer_usage_limit: 256MB
  x10b:
    - "{{ __pg_config_published }}"
    - "{{ __pg_config_2026 }}"
    - io_method: sync
