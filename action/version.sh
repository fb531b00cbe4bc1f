#!/usr/bin/env bash
# Names the binary that belongs to this copy of the action: its archive, its directory and its cache key.
set -euo pipefail

case "$RUNNER_OS $RUNNER_ARCH" in
"Linux X64") target=x86_64-unknown-linux-gnu ;;
"Linux ARM64") target=aarch64-unknown-linux-gnu ;;
"macOS X64") target=x86_64-apple-darwin ;;
"macOS ARM64") target=aarch64-apple-darwin ;;
*)
    echo "::error::etio runs on Linux and macOS, and not on $RUNNER_OS $RUNNER_ARCH"
    exit 1
    ;;
esac

# A ref such as `main` moves, so the key comes from the source itself.
sources=$(find "$GITHUB_ACTION_PATH"/{Cargo.lock,Cargo.toml,crates,examples} -type f | LC_ALL=C sort | git hash-object --no-filters --stdin-paths)
{
    # What one image builds may need a newer C library than another has.
    echo "key=etio-$target-${ImageOS:-}-$(git hash-object --stdin <<<"$sources")"
    echo "directory=$RUNNER_TEMP/etio-binary"
    if [ -n "$ETIO_ACTION_REPOSITORY" ]; then
        echo "archive=$GITHUB_SERVER_URL/$ETIO_ACTION_REPOSITORY/releases/download/$ETIO_ACTION_REF/etio-$target.tar.gz"
    fi
} >>"$GITHUB_OUTPUT"
