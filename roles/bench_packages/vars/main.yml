---
__bench_packages_oldest: {Debian: "12", Ubuntu: "22.04"}
__bench_packages_venv: /opt/pgbenchctl/venv
__bench_packages_lock_seconds: 900
# Every host has it, so that a run's collation does not depend on the host.
__bench_packages_usual_locale: en_US.UTF-8

__bench_packages_unattended:
  LC_ALL: C.UTF-8
  APT_LISTCHANGES_FRONTEND: none
  # Ubuntu would otherwise restart services that are none of our business.
  NEEDRESTART_SUSPEND: "1"

__bench_packages_always:
  # Ansible needs it to hand files from one unprivileged user to another.
  - acl
  - ca-certificates
  - e2fsprogs
  - locales
  - procps
  # Ansible's apt and pip modules need these two.
  - python3-apt
  - python3-packaging
  - python3-venv
  - sysbench
  - sysstat
  - xfsprogs

# pg_build needs these with its default compiler.
__bench_packages_for_compiling:
  - bison
  - bzip2
  - flex
  - gcc
  - git
  - libc6-dev
  - libicu-dev
  - liblz4-dev
  - liburing-dev
  - make
  - patch
  - perl
  - pkg-config
  - xz-utils
  - zlib1g-dev

# pyproject.toml has the same.
__bench_packages_requirements:
  - psycopg[binary]>=3.2
  - py-rattler>=0.30

# A list may come as text with commas, as it does from -e.
__bench_packages_extra: "{{ [bench_packages_extra] | flatten | join(',') | split(',') | select | list }}"
__bench_packages_locales: "{{ [bench_packages_locales] | flatten | join(',') | split(',') | select | list }}"

__bench_packages_wanted: >-
  {{ __bench_packages_always + (__bench_packages_for_compiling if bench_packages_compilers | bool else [])
     + __bench_packages_extra }}

# A line of the listing has a state, a name, and the names that the package provides.
__bench_packages_installed: >-
  {{ __bench_packages_listing.stdout | regex_findall('(?m)^(?:installed|triggers-[a-z]+) (.*)')
     | join(',') | regex_replace('[(].*?[)]| ', '') | split(',') }}

__bench_packages_simulation:
  [apt-get, install, --simulate, --yes, --no-install-recommends, --no-remove, --option=APT::Cmd::Pattern-Only=true]

__bench_packages_complaints: >-
  {{ __bench_packages_trial.stdout | regex_findall('(?m)^ .*(?:Depends|Conflicts|Breaks): .*|^.* will be REMOVED:\n.*')
     + __bench_packages_trial.stderr_lines + __bench_packages_update.stderr_lines[-3:] }}

# To glibc, en_US.UTF-8 and en_US.utf8 are one locale. So names are compared in small letters, without hyphens.
__bench_packages_missing_locales: >-
  {% set generated = __bench_packages_generated.stdout | lower | replace('-', '') | split -%}
  {% set wanted = [__bench_packages_usual_locale] + __bench_packages_locales -%}
  {{ dict(wanted | zip(wanted | map('lower') | map('replace', '-', ''))) | dict2items
     | rejectattr('value', 'in', generated) | map(attribute='key') | list }}

# By name, this is the line of locale.gen. The list has "en_IN UTF-8", say, where people write en_IN.UTF-8.
__bench_packages_locale_lines: >-
  {% set lines = __bench_packages_supported.stdout_lines | default([__bench_packages_usual_locale ~ ' UTF-8']) -%}
  {% set names = lines | map('split') | map('first') | list + lines | map('replace', ' ', '.') | list -%}
  {{ dict(names | map('lower') | map('replace', '-', '') | zip(lines + lines)) }}

__bench_packages_missing_lines: >-
  {{ __bench_packages_missing_locales | map('lower') | map('replace', '-', '')
     | select('in', __bench_packages_locale_lines) | map('extract', __bench_packages_locale_lines) | unique }}
