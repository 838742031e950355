---
__bench_tuning_service: pgbenchctl-tuning.service

# These housekeeping timers can fire in mid-run.
__bench_tuning_timers:
  - anacron.timer
  - apport-autoreport.timer
  - apt-daily-upgrade.timer
  - apt-daily.timer
  - dpkg-db-backup.timer
  - e2scrub_all.timer
  - exim4-base.timer
  - fstrim.timer
  - fwupd-refresh.timer
  - logrotate.timer
  - man-db.timer
  - mdcheck_continue.timer
  - mdcheck_start.timer
  - motd-news.timer
  - plocate-updatedb.timer
  - snapd.snap-repair.timer
  - sysstat-collect.timer
  - sysstat-rotate.timer
  - sysstat-summary.timer
  - systemd-tmpfiles-clean.timer
  - ua-timer.timer
  - update-notifier-download.timer
  - update-notifier-motd.timer
  - xfs_scrub_all.timer

# This daemon sets the governor and turbo itself. Its newer releases start after multi-user.target,
# so our unit cannot be ordered after it.
__bench_tuning_clock_daemons:
  - power-profiles-daemon.service

__bench_tuning_quiet_units: >-
  {{ (__bench_tuning_timers if 'quiet_timers' in __bench_tuning_knobs.wishes else [])
     + (__bench_tuning_clock_daemons if __bench_tuning_knobs.wishes | intersect(['governor', 'turbo']) else []) }}

__bench_tuning_script: "{{ __bench_tuning_knobs.state_dir }}/tuning.sh"
