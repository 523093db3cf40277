#!/bin/sh
# Installs PostgreSQL's server binaries if they are missing, or says how.
set -eu

# It looks where internal/local/binaries.go does.
installed() {
	for dir in "$(dirname "$(command -v initdb || echo /nowhere/initdb)")" "$(pg_config --bindir 2>/dev/null || echo /nowhere)" \
		/usr/lib/postgresql/*/bin /usr/pgsql-*/bin /usr/libexec/postgresql* \
		/opt/homebrew/opt/postgresql*/bin /usr/local/opt/postgresql*/bin /home/linuxbrew/.linuxbrew/opt/postgresql*/bin \
		/Applications/Postgres.app/Contents/Versions/*/bin /usr/local/pgsql/bin; do
		if [ -x "$dir/initdb" ] && [ -x "$dir/postgres" ]; then
			return 0
		fi
	done
	return 1
}

has() { command -v "$1" >/dev/null 2>&1; }

as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n "$@"; fi
}

if installed; then
	exit 0
fi

if has apt-get && as_root true 2>/dev/null; then
	echo "Installing PostgreSQL with apt-get." >&2
	as_root apt-get update -q || true # one broken source need not stop the install
	as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends postgresql || true
elif has brew && [ "$(id -u)" != 0 ]; then
	echo "Installing PostgreSQL with Homebrew." >&2
	brew install postgresql@17 || true
fi

if ! installed; then
	cat >&2 <<-EOT
		PostgreSQL's server binaries (initdb and postgres) are not installed. Install them, then try again:
		  Debian, Ubuntu:  sudo apt-get install postgresql
		  RHEL, Fedora:    sudo dnf install postgresql-server
		  macOS:           brew install postgresql@17
	EOT
	exit 1
fi
