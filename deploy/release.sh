#!/usr/bin/env bash
# Builds static archives for every platform into dist/, with their checksums.
# Usage: deploy/release.sh [VERSION] [OS/ARCH]...
set -euo pipefail
cd "$(dirname "$0")/.."

version=${1:-$(git describe --tags --always --dirty)}
platforms=("${@:2}")
[ ${#platforms[@]} -gt 0 ] || platforms=({linux,darwin,windows}/{amd64,arm64})
dist=${DIST:-$PWD/dist}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$dist" "$work/completions"

export CGO_ENABLED=0
go build -trimpath -o "$work/surety" ./cmd/surety
for shell in bash zsh fish powershell; do
  "$work/surety" completion $shell >"$work/completions/surety.$shell"
done

for platform in "${platforms[@]}"; do
  name=surety-$version-${platform/\//-}
  mkdir "$work/$name"
  GOOS=${platform%/*} GOARCH=${platform#*/} go build -trimpath -ldflags "-s -w -X main.release=$version" -o "$work/$name/" ./cmd/surety
  cp -r README.md CHANGELOG.md LICENSE docs deploy/surety.service "$work/completions" "$work/$name"
  tar -czf "$dist/$name.tar.gz" -C "$work" "$name"
  echo "$dist/$name.tar.gz"
done
(cd "$dist" && shasum -a 256 "surety-$version"-*.tar.gz >SHA256SUMS)
