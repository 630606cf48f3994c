#!/bin/sh
# Starts the desktop extension under the user's own Node.
#
# Given the command "node", Claude Desktop uses its built-in one, which on macOS refuses every native addon
# that Anthropic did not sign. Its PATH is also bare, or starts with the oldest version that nvm holds.
here=$(dirname "$0")
for node in \
  "$(command -v node)" \
  /opt/homebrew/bin/node /usr/local/bin/node /usr/bin/node \
  "$HOME"/.volta/bin/node \
  "$HOME"/.nvm/versions/node/*/bin/node \
  "$HOME"/.local/share/fnm/node-versions/*/installation/bin/node \
  "$HOME/Library/Application Support"/fnm/node-versions/*/installation/bin/node \
  "$HOME"/.local/share/mise/installs/node/*/bin/node \
  "$HOME"/.asdf/installs/nodejs/*/bin/node; do
  case $("$node" --version 2>/dev/null </dev/null) in
    v[2-9][0-9].*) exec "$node" "$here/npm/bin.js" "$@" ;;
  esac
done
echo "terminal-mcp needs Node 20 or later, and found none. Install it from https://nodejs.org." >&2
exit 1
