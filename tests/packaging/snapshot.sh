#!/usr/bin/env bash
# Makes a git repository of the working tree, so that what is not yet committed counts too.
# Usage: tests/packaging/snapshot.sh FOLDER
set -euo pipefail
source=$(cd "$(dirname "$0")/../.." && pwd)

git init --quiet --initial-branch=main "$1"
git -C "$source" ls-files -z --cached --others --exclude-standard |
  tar -C "$source" --null --ignore-failed-read -T - -c | tar -C "$1" -x
git -C "$1" add .
git -C "$1" -c user.name=test -c user.email=test@example.invalid commit --quiet --no-verify -m snapshot
