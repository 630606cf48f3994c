# shellcheck shell=sh disable=SC2016,SC2034,SC2154
# For a session with guards: drops variables that rc files set, and reports those that may hold a secret.
# variables.rs puts __tmcp_report_key, __tmcp_may_be_secret and __tmcp_is_dropped before this.

# Each shell's code is in an eval, since the others could not parse it. __tmcp_list leaves a name on each
# line of __tmcp_line. A control character or too long a value would end a mark early.
if [ -n "${ZSH_VERSION-}${BASH_VERSION-}" ]; then
  \eval '__tmcp_send() {
    \local value=${2//[[:cntrl:]]/}
    while [[ -n $value ]]; do __tmcp_send_part "$1" "${value:0:1000}"; value=${value:1000}; done
  }'
else
  __tmcp_send() {
    case $2 in '' | *[[:cntrl:]]*) ;; *) [ "${#2}" -gt 1000 ] || __tmcp_send_part "$1" "$2" ;; esac
  }
fi
if [ -n "${ZSH_VERSION-}" ]; then
  \eval '__tmcp_list() { __tmcp_line=${(kF)parameters}; }'
elif [ -n "${BASH_VERSION-}" ]; then
  # Under the name sh, bash has the POSIX shells' hooks.
  __tmcp_list() {
    if [ -n "${__tmcp_old-}" ]; then __tmcp_capture compgen -v; else __tmcp_line=$(\eval 'compgen -v'); fi
  }
else
  __tmcp_list() { __tmcp_line=$(\export -p); }
fi

__tmcp_send_part() {
  \printf '\033]7331;%s;%s;%s\007' "$__tmcp_report_key" "$1" "$2" >|/dev/tty
}

# Calls $1 with each name in __tmcp_names.
__tmcp_each_name() {
  while IFS='=' \read -r __tmcp_name __tmcp_line; do
    __tmcp_name=${__tmcp_name#export }
    case $__tmcp_name in '' | [0-9]* | __tm* | *[!A-Za-z0-9_]*) ;; *) "$1" "$__tmcp_name" ;; esac
  done <<END
$__tmcp_names
END
}

__tmcp_drop() {
  if __tmcp_is_dropped "$1"; then \unset "$1" || :; fi
}

__tmcp_follow() {
  __tmcp_may_be_secret "$1" || \return 0
  __tmcp_joined="$__tmcp_joined\${$1-}" __tmcp_sends="$__tmcp_sends __tmcp_send $1 \"\${$1-}\";"
}

# Runs often, so it goes through the names only if they changed, and likewise the values.
__tmcp_report() {
  __tmcp_list
  if [ "$__tmcp_line" != "$__tmcp_names" ]; then
    __tmcp_names=$__tmcp_line __tmcp_joined='' __tmcp_sends=''
    __tmcp_each_name __tmcp_follow
  fi
  \eval "__tmcp_line=$__tmcp_joined"
  if [ "$__tmcp_line" != "$__tmcp_values" ]; then
    __tmcp_values=$__tmcp_line
    \eval "$__tmcp_sends"
  fi
  __tmcp_line=
}

__tmcp_values='' __tmcp_names=''
if [ -n "$__tmcp_report_key" ]; then __tmcp_report; fi
if [ -n "$__tmcp_drops" ]; then
  __tmcp_list
  __tmcp_names=$__tmcp_line
  __tmcp_each_name __tmcp_drop
  __tmcp_names=
fi
