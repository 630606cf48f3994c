#!/bin/sh
# Installs terminal-mcp for one user, without sudo. Running it again upgrades in place.
set -eu
package=terminal-mcp

usage() {
  cat <<'USAGE'
Usage: install.sh [--prefix FOLDER] [--from SOURCE] [--uninstall]

  --prefix FOLDER  Where to install. The command goes in FOLDER/bin. Default: ~/.local
  --from SOURCE    A tarball from `npm pack`, a checkout, or a git URL with an optional #branch-or-commit.
                   The last two are built, which needs Rust. Default: the checkout that holds this script.
  --uninstall      Remove terminal-mcp from the prefix.
USAGE
}

fail() {
  printf 'install.sh: %s\n' "$1" >&2
  exit "${2:-1}"
}

# A relative path would be taken for a package name by npm, and `--prefix=~/x` reaches us unexpanded.
absolute() {
  case $1 in
    /*) printf '%s' "$1" ;;
    \~ | \~/*) printf '%s' "$HOME${1#?}" ;;
    *) printf '%s' "$PWD/$1" ;;
  esac
}

# From outside any project, so that no project's .npmrc applies.
run_npm() {
  (cd "$work" && npm "$@" --loglevel=error --no-audit --no-fund --no-update-notifier </dev/null)
}

read_flags() {
  prefix=${HOME:+$HOME/.local} from='' uninstall=false
  while [ $# -gt 0 ]; do
    flag=$1
    shift
    case $flag in
      --prefix=* | --from=*) set -- "${flag%%=*}" "${flag#*=}" "$@" ;;
      --prefix | --from)
        case ${1:-} in '' | --*) fail "$flag needs a value." 2 ;; esac
        if [ "$flag" = --prefix ]; then prefix=$1; else from=$1; fi
        shift
        ;;
      --uninstall) uninstall=true ;;
      -h | --help) usage && exit ;;
      *) fail "unknown option $flag. Try --help." 2 ;;
    esac
  done
  [ -n "$prefix" ] || fail "HOME is not set, so --prefix is needed." 2
  prefix=$(absolute "${prefix%/}/")
  prefix=${prefix%/}
}

check_node() {
  version=$(node --version 2>/dev/null) || fail "Node 20 or later is needed, and none is on PATH."
  major=${version%%.*}
  [ "${major#v}" -ge 20 ] || fail "Node 20 or later is needed, and $(command -v node) is $version."
  command -v npm >/dev/null || fail "npm is needed, and is not on PATH."
}

is_our_package() {
  grep -q "\"name\": *\"$package\"" "$1/package.json" 2>/dev/null
}

# npm would install a folder as a link to it, which breaks when the folder goes. Sets $tarball.
pack_folder() {
  is_our_package "$1" || fail "$2 does not hold terminal-mcp. Give --from a tarball, a checkout or a git URL."
  if [ -f "$1/Cargo.toml" ]; then node "$1/scripts/build.js" || fail "the build failed."; fi
  tarball=$work/$(run_npm pack "$1" --ignore-scripts | tail -n 1)
  [ -f "$tarball" ] || fail "npm could not pack $2."
}

clone() {
  command -v git >/dev/null || fail "git is needed to install from $1."
  url=${1#git+}
  git clone --quiet -- "${url%%#*}" "$work/source" || fail "could not clone $1."
  case $url in
    *'#'?*) git -C "$work/source" checkout --quiet "${url#*#}" -- || fail "$1 has no ${url#*#}." ;;
  esac
}

find_tarball() {
  source=$(absolute "${from:-$(dirname -- "$0")}")
  if [ -f "$source" ]; then
    # npm goes by the file's ending, and takes a # in its path for a fragment.
    tarball=$work/given.tgz
    cp "$source" "$tarball"
  elif [ -d "$source" ]; then
    pack_folder "$source" "$source"
  else
    case $from in
      http*://*.tgz) tarball=$from ;;
      *://* | *@*:*) clone "$from" && pack_folder "$work/source" "$from" ;;
      *) fail "$from is not a file, a folder or a git URL." ;;
    esac
  fi
}

install_package() {
  mkdir -p "$prefix/bin" "$prefix/lib" 2>/dev/null || true
  if [ ! -w "$prefix/bin" ] || [ ! -w "$prefix/lib" ]; then
    fail "cannot write to $prefix. Choose a folder of your own with --prefix."
  fi
  find_tarball
  # A trial first, so that a package for another platform never replaces one that works.
  run_npm install --global --ignore-scripts --prefix "$work/trial" "$tarball" >/dev/null ||
    fail "npm could not install $from."
  is_our_package "$work/trial/lib/node_modules/$package" || fail "$from does not hold terminal-mcp."
  installed=$("$work/trial/bin/terminal-mcp" --version) || fail "this package does not run here, so nothing was changed."
  run_npm install --global --ignore-scripts --prefix "$prefix" "$tarball" >/dev/null ||
    fail "npm could not install into $prefix."

  printf 'Installed %s as %s\n' "$installed" "$prefix/bin/terminal-mcp"
  case :$PATH: in
    *:"$prefix/bin":*) ;;
    *) printf '%s is not on your PATH. Add it in the rc file of your shell.\n' "$prefix/bin" ;;
  esac
  echo 'To add it to your MCP clients, run: terminal-mcp setup'
}

uninstall_package() {
  if [ -e "$prefix/lib/node_modules/$package" ]; then
    run_npm uninstall --global --prefix "$prefix" "$package" >/dev/null || fail "npm could not remove it."
    printf 'Removed terminal-mcp from %s. The configuration of MCP clients is unchanged.\n' "$prefix"
  else
    printf 'terminal-mcp is not installed in %s.\n' "$prefix"
  fi
}

read_flags "$@"
check_node
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 130' INT TERM HUP
if "$uninstall"; then uninstall_package; else install_package; fi
