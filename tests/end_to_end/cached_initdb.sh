#!/bin/sh
# This stands in for initdb, which is a third of a small sweep. It runs the real one once for each
# set of options, and afterwards copies that cluster, as PostgreSQL's own tests do.
set -eu
real=$0.real
[ "$1" = -D ] || exec "$real" "$@"
data=$2
shift 2
template=${0%/bin/initdb}/templates/$(printf '%s\n' "$@" | cksum | cut -d' ' -f1)
[ ! -d "$template" ] || exec cp --archive "$template" "$data"
"$real" -D "$data" "$@"
# An interrupted copy must not be taken for a template.
cp --archive "$data" "$template.$$"
# Another arm's initdb may have been quicker.
mv --no-target-directory "$template.$$" "$template" 2>/dev/null || rm -r "$template.$$"
