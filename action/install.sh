#!/usr/bin/env bash
# Puts etio into its directory: from the release of the action's tag, or else by building the action's source.
set -euo pipefail

download() {
    curl --silent --fail --location --retry 3 --output "$2" "$1"
}

mkdir -p "$ETIO_ACTION_DIRECTORY/bin"
cd "$(mktemp -d "$RUNNER_TEMP/etio.XXXXXX")"
archive=${ETIO_ACTION_ARCHIVE##*/}
if [ -n "$archive" ] && download "$ETIO_ACTION_ARCHIVE" "$archive"; then
    download "$ETIO_ACTION_ARCHIVE.sha256" "$archive.sha256"
    # macOS has only shasum, and a small Linux image only sha256sum.
    if command -v sha256sum >/dev/null; then
        sha256sum -c "$archive.sha256"
    else
        shasum -a 256 -c "$archive.sha256"
    fi
    tar -xzf "$archive"
    mv "${archive%.tar.gz}/etio" "$ETIO_ACTION_DIRECTORY/bin/"
    exit
fi

if ! command -v cargo >/dev/null; then
    echo "::error::This version of the action has no release, and the runner has no Rust to build it. Use the tag of a release, or the input \`binary\`."
    exit 1
fi
echo "This version of the action has no release, so etio is built and then cached."
cargo install --locked --no-track --path "$GITHUB_ACTION_PATH/crates/etio" \
    --root "$ETIO_ACTION_DIRECTORY" --target-dir target
echo built=true >>"$GITHUB_OUTPUT"
