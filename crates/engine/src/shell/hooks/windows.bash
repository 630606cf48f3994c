# shellcheck shell=bash disable=SC2154
# What the marks of bash need on Windows, wrapped around common.sh's function. Forks are slow there.
if [[ ${OSTYPE-} == msys* || ${OSTYPE-} == cygwin* ]]; then
  __tmcp_capture declare -f __tmcp_mark
  \eval "__tmcp_plain$__tmcp_line"
  __tmcp_mark() {
    # Only this shell knows where /c or /tmp is.
    if [[ $1 == *";${PWD-}" ]]; then
      \local __tmcp_line
      __tmcp_capture pwd -W || :
      [[ $__tmcp_line ]] || __tmcp_line=$(\command cygpath -m "$PWD") || __tmcp_line=$PWD
      __tmcp_line=${__tmcp_line%$'\n'}
      \set -- "${1%"$PWD"}${__tmcp_line//\//\\}"
    fi
    __tmcp_plain__tmcp_mark "$1"
  }
fi 2>/dev/null
