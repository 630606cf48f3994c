# shellcheck shell=sh disable=SC2016,SC2034,SC2154
# dash, busybox sh and other POSIX shells. They have no prompt hook, so PS1 does its work.

# What the trigger evaluates. `command` keeps a syntax error from skipping the end.
__tm='__tmcp_text=; __tmcp_fetch && __tmcp_guard && __tmcp_mark "$__tmcp_verdict"
\command eval "$__tmcp_prelude$__tmcp_text"
{ __tmcp_end && :; } 8>&1 9>&2 >/dev/null 2>&1'

# These shells cannot survive a failure under `set -e`, so such a command runs in a subshell, which
# hands back its directory and variables. Without a `command` of its own, an error in it would
# return to the trigger's, and busybox would go on as a second shell.
__tmcp_guard() {
  [ "$__tmcp_strict" = 1 ] || \return 0
  __tmcp_inner=$__tmcp_prelude$__tmcp_text
  __tmcp_text='{ __tmcp_inner=$(\exec 9>&1 >&8 8>&-; \trap __tmcp_hand_back EXIT; \command eval "$__tmcp_inner"; \exit); } 8>&1
{ __tmcp_take_back; } 2>/dev/null'
}

# A read-only variable ends the eval of this, so what matters most comes first.
__tmcp_hand_back() {
  __tmcp_status=$?
  \set +ex
  __tmcp_inner='' __tmcp_text=''
  { \export PWD; \export -p; \set; \exit "$__tmcp_status"; } >&9
} 2>/dev/null

__tmcp_take_back() {
  \set -- "$?"
  \command eval "$__tmcp_inner"
  \command cd "$PWD" || :
  \return "$1"
}

__tmcp_end() {
  __tmcp_status=$?
  \set +e
  __tmcp_text=
  __tmcp_conclude
  __tmcp_arm
  \return "$__tmcp_status"
}

__tmcp_arm() {
  if [ "$__tmcp_private" = 1 ]; then HISTFILE=$__tmcp_history; fi
  case ${PS1-} in *"$__tmcp_ready"*) ;; *) PS1=$__tmcp_prompt${PS1-}$__tmcp_ready ;; esac
  case ${PS2-} in *"$__tmcp_more"*) ;; *) PS2=${PS2-}$__tmcp_more ;; esac
}

# A line editor must be told that a mark takes no room. dash has none, and would print the brackets.
__tmcp_open='${__tmcp_osc-}${__tmcp_key-};' __tmcp_close='${__tmcp_bell-}'
if [ -n "${BB_ASH_VERSION-}${BASH_VERSION-}" ] || \command -v help >/dev/null; then
  __tmcp_open='\['$__tmcp_open __tmcp_close=$__tmcp_close'\]'
fi
__tmcp_osc=$(\printf '\033]7331;') __tmcp_bell=$(\printf '\007')
__tmcp_prompt=$__tmcp_open'prompt;$?;${PWD%%*[[:cntrl:]]*}'$__tmcp_close
__tmcp_ready=${__tmcp_open}ready$__tmcp_close
__tmcp_more=${__tmcp_open}more$__tmcp_close

# An exported prompt would carry our marks into other shells.
__tmcp_line=${PS1-}
\unset PS1
PS1=$__tmcp_line
__tmcp_arm
__tmcp_hello 0
