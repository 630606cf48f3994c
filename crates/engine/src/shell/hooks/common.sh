# shellcheck shell=sh disable=SC2016,SC2034,SC2154
# The hooks that bash, zsh and sh share. marks.rs says what each mark means.
# Commands begin with a backslash so that no alias of the user's applies to them.

# To the terminal itself, since a command may have sent stdout elsewhere with `exec`. After `su -c`
# there is no /dev/tty, but stdin is still the terminal.
__tmcp_mark() {
  \printf '\033]7331;%s;%s\007' "$__tmcp_key" "$1" >|/dev/tty ||
    \printf '\033]7331;%s;%s\007' "$__tmcp_key" "$1" >&0
}

__tmcp_mark_end() {
  # A report takes bash half a millisecond, so it is skipped after a command that cannot have set a variable.
  [ -z "$__tmcp_report_key" ] || [ -n "$__tmcp_simple" ] || __tmcp_report
  case ${PWD-} in
    *[[:cntrl:]]*) __tmcp_mark "end;$1;hex $(\printf %.1000s "$PWD" | \od -An -v -tx1 | \tr -d '\n')" ;;
    *) __tmcp_mark "end;$1;${PWD-}" ;;
  esac
}

# Takes the codes of a pipeline's stages, and leaves $? as it was.
__tmcp_pipes() {
  __tmcp_status=$? __tmcp_line=''
  if [ $# -gt 1 ]; then
    for __tl; do __tmcp_line="$__tmcp_line $__tl"; done
    __tmcp_mark "pipes;${__tmcp_line# }"
  fi
  \return "$__tmcp_status"
}

# `set -x` would trace our own steps, and `set -a` hand our variables to every program.
__tmcp_suspend() {
  __tmcp_flags=
  case $- in *[ax]*) ;; *) \return 0 ;; esac
  case $- in *a*) __tmcp_flags=a ;; esac
  case $- in *x*) __tmcp_flags=${__tmcp_flags}x ;; esac
  \set +ax
}

# Called first inside the command's own eval.
__tmcp_resume() {
  [ -z "$__tmcp_flags" ] || \set "-$__tmcp_flags"
  \return "$__tmcp_status"
}

# Fetches the command: sets __tmcp_status, __tmcp_strict and __tmcp_text, and __tmcp_verdict to the
# mark to print. A trigger can arrive late, twice, or at another shell than it was typed for. So the
# command runs only if its key, which comes last in the script, is this shell's and is new.
__tmcp_fetch() {
  __tmcp_suspend
  __tmcp_next='' __tmcp_verdict=skip
  if [ "$__tmcp_near" = 1 ]; then
    # The mark comes first: if the server empties the file and has seen no mark, nothing can run.
    # With no file the command is skipped, and the server installs these hooks again.
    # shellcheck disable=SC1091
    [ -r "$__tmcp_folder/command" ] && __tmcp_mark fetch && \. "$__tmcp_folder/command"
  else
    __tmcp_receive
  fi
  case $__tmcp_next in
    "$__tmcp_key") ;;
    "${__tmcp_key%.*}".*)
      # shellcheck disable=SC3013
      if [ . -ef "${PWD-}" ] || __tmcp_find_dir; then
        __tmcp_key=$__tmcp_next __tmcp_verdict=begin
        [ "$__tmcp_raw" = 0 ] || __tmcp_mend_terminal
        [ -z "$__tmcp_monitor" ] || __tmcp_wake_monitor
        \return 0
      fi
      __tmcp_verdict=lost
      ;;
  esac
  __tmcp_text='' __tmcp_strict=0 __tmcp_piped=0 __tmcp_stty=0 __tmcp_traps=0
}

# The shell is not in the directory that its path names. Goes there if there is one, by way of OLDPWD
# so that `cd -` leads where it did. Otherwise it fails, unless that was reported or the command leaves.
__tmcp_find_dir() {
  case ${PWD-} in /*) ;; *) \return 0 ;; esac
  __tmcp_line=$PWD __tl=${OLDPWD-}
  if __tmcp_cd "$PWD"; then
    [ -z "$__tl" ] || ! __tmcp_cd "$__tl" || __tmcp_cd "$__tmcp_line"
  elif [ "$__tmcp_leaves" = 0 ] && [ "$__tmcp_lost" != "$PWD" ]; then
    ! __tmcp_is_lost
  fi
} >/dev/null 2>&1

__tmcp_cd() {
  [ -d "$1" ] && \command cd "$1" || \return 1
}

# A path that we may not search, as after `su`, is not lost.
__tmcp_is_lost() {
  [ "$(\command -p env pwd -P)" != "$PWD" ] && __tmcp_lost=$PWD
}

# Reports what our command has left amiss. Descriptors 8 and 9 are the shell's stdout and stderr.
__tmcp_check_shell() {
  if [ -d "${PWD:-/}" ]; then __tmcp_lost=''; elif __tmcp_is_lost; then __tmcp_mark 'amiss;dir'; fi
  [ -t 8 ] || __tmcp_mark_file stdout 8
  [ -t 9 ] || __tmcp_mark_file stderr 9
  if [ "${PATH-}" != "$__tmcp_path" ]; then
    if \command -v env >/dev/null; then __tmcp_path=${PATH-}; else __tmcp_mark 'amiss;path'; fi
  fi
}

__tmcp_mark_file() {
  __tmcp_mark "amiss;$1;$(\command -p readlink "/proc/self/fd/$2" | \command -p tr -d '\0-\37\177' || :)"
}

# Marks the end of our command. A program that fails may leave the terminal raw. What a command sets with
# stty is meant if it succeeds.
__tmcp_conclude() {
  __tmcp_check_shell
  if [ "$__tmcp_status" != 0 ]; then
    __tmcp_conclude_failure
  else
    [ "$__tmcp_stty" = 0 ] || __tmcp_modes=$(\command -p stty -g 2>/dev/null) || :
    __tmcp_mark_end 0
  fi
}

# stty is slow to start, so a server that sees this terminal answers the mark by saying if there is need.
__tmcp_conclude_failure() {
  __tmcp_line=$__tmcp_folder/modes
  if [ "$__tmcp_near$__tmcp_verdict$__tmcp_modes" = 1begin ] && [ -p "$__tmcp_line" ] && [ -w "$__tmcp_line" ]; then
    # shellcheck disable=SC3045
    { __tmcp_mark_end "$__tmcp_status"; IFS= \read -r -t 1 __tmcp_line || :; } <>"$__tmcp_line"
    [ "$__tmcp_line" = usual ] || __tmcp_mend_terminal
  else
    __tmcp_mend_terminal
    __tmcp_mark_end "$__tmcp_status"
  fi
}

__tmcp_mend_terminal() {
  (
    # If the shell has not handed it the terminal, stty would be left behind as a stopped job.
    \trap '' TTOU
    if [ -n "$__tmcp_modes" ]; then
      \command -p stty "$__tmcp_modes"
    else
      \command -p stty icanon isig echo icrnl opost onlcr
    fi
  ) 2>/dev/null || :
}

# Through sh, so that it is no job of this shell's and leaves $! alone.
__tmcp_start_monitor() {
  __tmcp_line=$__tmcp_monitor __tmcp_monitor=''
  [ -n "$__tmcp_line" ] && [ -r "/proc/$$/task/$$/children" ] || \return 0
  __tmcp_monitor=$(\env code="$__tmcp_line" shell=$$ tag="$__tmcp_tag" /bin/sh -c \
    '(eval "$code") </dev/null >/dev/null 2>&1 & echo $!' terminal-mcp-monitor 2>/dev/null) || :
}

# detect/report.rs says why the report comes first.
__tmcp_wake_monitor() {
  { \kill -0 "$__tmcp_monitor" && \printf '\033]7332;%s;w\007' "$__tmcp_tag" >|/dev/tty &&
    \kill -s URG "$__tmcp_monitor"; } 2>/dev/null || :
}

# Reads a payload, and ignores whatever else was typed.
__tmcp_receive() {
  __tmcp_text=
  __tmcp_mark send
  while IFS= \read -r __tmcp_line && [ "$__tmcp_line" != ' :' ]; do
    case $__tmcp_line in ' : '*) __tmcp_text=$__tmcp_text${__tmcp_line#???} ;; esac
  done
  \eval "$(\printf %b "$__tmcp_text")"
}

# The last step of installing. $1 is whether typed commands will be announced.
__tmcp_hello() {
  # shellcheck disable=SC1091
  if [ "$__tmcp_near" = 1 ] && [ -r "$__tmcp_folder/variables.sh" ]; then \. "$__tmcp_folder/variables.sh"; fi
  __tmcp_start_monitor
  if [ "$__tmcp_nested" = 1 ]; then
    __tmcp_mark "login;${SSH_CONNECTION-};$(\id -un 2>/dev/null || :)@$(\uname -n 2>/dev/null || :)"
  fi
  __tmcp_mark "hello;$1;$__tmcp_near"
  __tmcp_status=0
  __tmcp_resume
}

__tmcp_prelude='{ __tmcp_resume && :; } >/dev/null 2>&1
'
__tmcp_suspend
__tmcp_line=$__tmcp_key
\unset __tmcp_key
__tmcp_key=$__tmcp_line __tmcp_line='' __tmcp_near=0 __tmcp_history='' __tmcp_report_key=''
__tmcp_modes='' __tmcp_simple='' __tmcp_stty=0 __tmcp_lost='' __tmcp_path=${PATH-}
if [ "$__tmcp_direct" = 1 ] && [ -r "$__tmcp_folder/command" ]; then __tmcp_near=1; fi
if [ "$__tmcp_private" = 1 ]; then
  \set +e
  # Exported, so that a nested shell which we never hook writes there too. /dev/null would not do:
  # zsh and busybox save by renaming a new file over the old one.
  if [ -w "$__tmcp_folder/command" ]; then
    __tmcp_history=$__tmcp_folder/history
    \export HISTFILE="$__tmcp_history"
  fi
fi

