# shellcheck shell=bash
# What the scripts beside this one share. They run on Debian 12 with Node and micromamba, as root.
# With SKIP_BUILD set, a test script uses what it last built.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
# shellcheck disable=SC2034
here=$PWD/scripts/cross
tools=${TERMINAL_MCP_TEST_TOOLS:-/opt/terminal-mcp-tools}/cross
mkdir -p "$tools"

# once FOLDER COMMAND...: fills the folder, which is the command's last argument, unless the same command has done so.
once() {
  local folder=$tools/$1
  shift
  [[ -e $folder.done && $(<"$folder.done") == "$*" ]] && return
  echo "Setting up $folder" >&2
  rm -rf "$folder" "$folder.done"
  "$@" "$folder" >&2
  echo "$*" >"$folder.done"
}

# debian PACKAGE...: installs those that are missing.
debian() {
  dpkg --status "$@" &>/dev/null && return
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=600 install -qq -y --no-install-recommends "$@" >/dev/null
}

# unpack SUITE ARCHITECTURE PACKAGES FOLDER: Debian's packages with all that they need, unpacked and not installed.
unpack() {
  debian mmdebstrap debian-archive-keyring
  mmdebstrap --quiet --variant=extract --skip=check/qemu --arch="$2" --include="$3" "$1" "$4"
  mkdir -p "$4"/{dev,proc,sys,tmp}
}

# conda PLATFORM PACKAGE... FOLDER
conda() {
  CONDA_SUBDIR=$1 CONDA_OVERRIDE_WIN=10 micromamba create --quiet --yes --prefix "${*: -1}" --channel conda-forge "${@:2:$#-2}"
}

# pip PACKAGE... FOLDER
pip() {
  debian python3-venv
  python3 -m venv "${*: -1}"
  "${*: -1}/bin/pip" install --quiet "${@:1:$#-1}"
}

# Puts the oldest Rust that we support, and Zig as its linker and C compiler, on PATH.
toolchain() {
  once rust conda linux-64 {rust,rust-src,rust-std-{x86_64-pc-windows-msvc,{aarch64,x86_64}-apple-darwin}}=1.94.0
  once zig pip cargo-zigbuild==0.24.0 ziglang==0.15.2
  export PATH=$tools/rust/bin:$tools/zig/bin:$PATH
  # Only arm64 needs it, to build the standard library. But a change of it would rebuild every macro.
  export RUSTC_BOOTSTRAP=1
  export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target/cross}
}

fail() {
  echo "$1" >&2
  exit 1
}

# stage FOLDER LIBRARY: a copy of the package and its tests, with that library as the addon.
stage() {
  rm -rf "$1"
  mkdir -p "$1/npm"
  cp -r package.json __test__ bench "$1"
  cp npm/*.{js,mjs} "$1/npm"
  cp "$2" "$1/npm/debug.node"
}

# Installs the development dependencies if they are missing, and prints their folder.
modules() {
  node -e 'require("./scripts/lib/npm.js").installIfNeeded()' >&2
  realpath node_modules
}
