#!/usr/bin/env bash
# `npm run link:macos`: links both macOS addons on Linux, which finds missing symbols. It cannot run them.
# With --check it only type-checks one, which is quicker.
# shellcheck source-path=SCRIPTDIR
. "$(dirname "$0")/tools.sh"
toolchain
if [[ ${1-} == --check ]]; then
  RUSTFLAGS='-D warnings' exec cargo check --locked --target aarch64-apple-darwin
fi

# Zig knows libSystem. This lists what the time zone lookup needs of the one framework that we use.
frameworks=$CARGO_TARGET_DIR/frameworks
mkdir -p "$frameworks/CoreFoundation.framework"
cat >"$frameworks/CoreFoundation.framework/CoreFoundation.tbd" <<'END'
--- !tapi-tbd
tbd-version: 4
targets: [arm64-macos, x86_64-macos]
install-name: /System/Library/Frameworks/CoreFoundation.framework/Versions/A/CoreFoundation
exports:
  - targets: [arm64-macos, x86_64-macos]
    symbols: [_CFRelease, _CFStringGetBytes, _CFStringGetCStringPtr, _CFStringGetLength,
              _CFTimeZoneCopySystem, _CFTimeZoneGetName, _CFTimeZoneResetSystem]
...
END

debian llvm-14
for target in {aarch64,x86_64}-apple-darwin; do
  cargo-zigbuild rustc --locked --lib --target "$target" -- -D warnings -L "framework=$frameworks"
  # An addon is linked to look up at load time whatever it does not find, and only Node's own may be left so.
  missing=$(llvm-nm-14 -m --undefined-only "$CARGO_TARGET_DIR/$target/debug/libterminal_mcp.dylib" |
    awk '/dynamically looked up/ && !/ _(napi|node_api|uv)_/')
  [[ -z $missing ]] || fail "$target uses symbols that macOS lacks:"$'\n'"$missing"
  echo "$target links."
done
