#!/bin/sh
# Puts the programs that `make test-all` needs in .tools/bin. Those not there
# yet come from conda-forge with micromamba, and PgBouncer and MariaDB with apt-get. Without
# micromamba it takes what is on the PATH, whatever its version.
set -eu

tools="$(cd "$(dirname "$0")/.." && pwd)/.tools"
mkdir -p "$tools/bin"
PATH="$PATH:/usr/sbin" # where Debian puts pgbouncer

fail() {
	echo "$*" >&2
	exit 1
}

as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n "$@"; fi
}

# present PROGRAM succeeds if it is in .tools/bin, or can be linked there from the PATH.
present() {
	[ -x "$tools/bin/$1" ] || { found=$(command -v "$1") && ln -sf "$found" "$tools/bin/$1"; }
}

# from_conda PROGRAM PACKAGE gives each package a prefix of its own, so that their versions cannot clash.
from_conda() {
	[ -x "$tools/bin/$1" ] && return
	if ! command -v micromamba >/dev/null; then
		present "$1" || fail "$1 is missing. Put it on the PATH, or install micromamba and try again."
		return
	fi
	echo "Installing $2." >&2
	prefix="$tools/conda/$1"
	rm -rf "$prefix"
	micromamba create --quiet --yes --prefix "$prefix" --override-channels -c conda-forge "$2"
	[ -x "$prefix/bin/$1" ] || fail "The package $2 has no program $1."
	ln -sf "../conda/$1/bin/$1" "$tools/bin/$1"
}

# from_apt PROGRAM [PACKAGE]
from_apt() {
	package="${2:-$1}"
	present "$1" && return
	{ command -v apt-get && as_root true; } >/dev/null 2>&1 || fail "$1 is missing. Install it (sudo apt-get install $package, or brew install ${package%%-*}) and try again."
	echo "Installing $1." >&2
	as_root apt-get update -qq || true # one broken source need not stop the install
	as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qqy --no-install-recommends "$package"
	present "$1"
}

from_conda gitea gitea=1.25
from_conda kube-apiserver kubernetes-server=1.34
from_conda kubectl kubernetes-client=1.34
from_conda etcd etcd
from_conda kustomize kustomize
from_conda docker-compose docker-compose
from_conda weed seaweedfs
from_conda duckdb duckdb-cli
from_apt pgbouncer
from_apt mariadbd mariadb-server-core
from_apt mariadb-install-db mariadb-server-core
from_apt my_print_defaults mariadb-client-core # which mariadb-install-db calls
from_apt chromium
