---
# This says whether there is anything to ship: a tarball, a tree, patches or a repository that is no URL.
__pg_build_ships: >-
  {{ pg_build_from_controller | bool and (
       pg_build_builds | map('dict2items') | flatten(1)
       | selectattr('key', 'in', ['tarball', 'tree', 'patches']) | map(attribute='value') | list is any
       or pg_build_builds | map(attribute='repository', default='') | map('string')
       | select('match', '/') | list is any) }}

# "nofp" abbreviates no-omit: those builds keep frame pointers.
__pg_build_presets:
  def: {}
  o2_nofp: &o2_nofp
    cflags: -O2 -fno-omit-frame-pointer
  o2nofp: *o2_nofp
  o3:
    cflags: -O3
  # This is what its name says. From 2024 on, the published scripts of that name build o2_nofp.
  o3_nofp:
    cflags: -O3 -fno-omit-frame-pointer
  o3_native:
    cflags: -O3 -march=native -mtune=native
  o3_native_lto:
    cflags: -O3 -march=native -mtune=native -flto
    ldflags: -flto
  o3_native_lto_nofp:
    cflags: -O3 -march=native -mtune=native -flto -fno-omit-frame-pointer
    ldflags: -flto
