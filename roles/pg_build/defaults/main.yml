---
pg_build_mirror: https://ftp.postgresql.org/pub/source
pg_build_tag_repository: https://git.postgresql.org/git/postgresql.git
pg_build_install_packages: true
pg_build_jobs: 0
pg_build_from_controller: false
