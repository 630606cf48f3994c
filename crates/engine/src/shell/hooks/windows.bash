# shellcheck shell=bash disable=SC2154
# What the marks of bash need on Windows, wrapped around common.sh's function. Forks are slow there.
if [[ ${OSTYPE-} == msys* || ${OSTYPE-} == cygwin* || ${TERMINAL_MCP_MARK_PAUSE-} ]]; then
  __tmcp_capture declare -f __tmcp_mark
  \eval "__tmcp_plain$__tmcp_line"
  __tmcp_mark() {
    # An older console sends a mark at once and text a frame later, so each mark waits for the text.
    [[ -z ${TERMINAL_MCP_MARK_PAUSE-} ]] || \command sleep "$TERMINAL_MCP_MARK_PAUSE" || :
    # Only this shell knows where /c or /tmp is.
    if [[ (${OSTYPE-} == msys* || ${OSTYPE-} == cygwin*) && $1 == *";${PWD-}" ]]; then
      \local __tmcp_line
      __tmcp_capture pwd -W || :
      [[ $__tmcp_line ]] || __tmcp_line=$(\command cygpath -m "$PWD") || __tmcp_line=$PWD
      __tmcp_line=${__tmcp_line%$'\n'}
      \set -- "${1%"$PWD"}${__tmcp_line//\//\\}"
    fi
    __tmcp_plain__tmcp_mark "$1"
  }
fi 2>/dev/null
