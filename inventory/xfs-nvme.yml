---
# A bench host with an NVMe disk of its own, as XFS. Copy this file, and put in your values.
#   pgbenchctl provision -i xfs-nvme.yml --check
pgbench_hosts:
  hosts:
    bench1:
      ansible_host: bench1.example.com
      # A user with sudo. Log in once with ssh first, to accept the host's key.
      ansible_user: ubuntu
      # Provisioning formats this device, and no other. Take its name from `ls -l /dev/disk/by-id`:
      # /dev/nvme1n1 can be another disk after a reboot, or on an identical machine.
      bench_storage_device: /dev/disk/by-id/nvme-MODEL_SERIAL
      # A device that holds anything is refused, with a token for its content. To lose that content:
      # bench_storage_wipe: [content-0123456789ab]
  vars:
    bench_storage_filesystem: xfs
    bench_storage_mount_options: [noatime]
    # All downloads go through this, if the host has no direct way out.
    # bench_host_proxy: http://proxy.example.com:3128

    # Each is optional; roles/bench_tuning/README.md explains them. `provision --restore` undoes them.
    bench_tuning_governor: performance
    bench_tuning_turbo: false
    bench_tuning_smt: false
    bench_tuning_transparent_huge_pages: never
    bench_tuning_swappiness: 1
    bench_tuning_quiet_timers: true
    # Only of use with huge_pages = on or try, and lost to everything else.
    # bench_tuning_huge_pages: 24GB
