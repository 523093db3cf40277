#!/bin/sh
# Puts golangci-lint in .tools: conda-forge's build if micromamba is there, since compiling it takes minutes.
set -eu

version=2.12.2
tools="$(cd "$(dirname "$0")/.." && pwd)/.tools"
prefix="$tools/golangci-lint-$version"

if [ ! -x "$prefix/bin/golangci-lint" ]; then
	echo "Installing golangci-lint $version." >&2
	rm -rf "$prefix"
	if command -v micromamba >/dev/null; then
		micromamba create --quiet --yes --prefix "$prefix" --override-channels -c conda-forge "golangci-lint=$version"
	else
		GOBIN="$prefix/bin" GOWORK=off go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$version"
	fi
fi
ln -sf "$prefix/bin/golangci-lint" "$tools/golangci-lint"
