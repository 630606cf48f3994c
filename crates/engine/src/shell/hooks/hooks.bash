# shellcheck shell=bash disable=SC2016,SC2034,SC2154,SC2128
# bash 3.2 and later. Most of this runs for every command, so it starts no process, and what is
# seldom needed sits behind one cheap test, in a function of its own: bash copies a whole body to call it.

# What the trigger evaluates: at top level, so that `declare` and `set --` last.
# The redirections silence tracing and a DEBUG trap.
# It is one line because bash 5.2 misreads the line after an eval with an unclosed quote.
__tm='__tmcp_had=$- __tmcp_text=;\set -E;__tmcp_take;\eval "$__tmcp_text";{ __tmcp_end ${__tmcp_word:=prompt}&&:;} 8>&1 9>&2 &>/dev/null'

__tmcp_take() {
  __tmcp_fetch
  if ((!__tmcp_private)); then
    __tmcp_borrow_trap
    __tmcp_forget_line
  elif [[ $__tmcp_verdict == begin ]] && ((${#__tmcp_text} < 4096)); then
    \builtin history -s -- "$__tmcp_text"
  fi
  # If PROMPT_COMMAND runs before any command has, bash leaves this empty until it is unset.
  [[ ${PIPESTATUS-} ]] || \unset PIPESTATUS
  # A function may set a trap or an option too.
  __tmcp_line=${__tmcp_text:0:64}
  if ((__tmcp_traps || __tmcp_strict)) || \builtin declare -F -- "${__tmcp_line%%[ ;]*}" >/dev/null; then __tmcp_guard; fi
  if [[ $- == *u* ]]; then __tmcp_join_lines; fi
  # eval resets PIPESTATUS as it returns.
  if ((__tmcp_piped)); then __tmcp_text+=$'\n{ __tmcp_pipes "${PIPESTATUS[@]}"&&:;} &>/dev/null'; fi
  __tmcp_text=$'{ __tmcp_begin&&:;} &>/dev/null\n'$__tmcp_text __tmcp_running=1 __tmcp_word=''
}

__tmcp_begin() {
  __tmcp_mark "$__tmcp_verdict"
  __tmcp_resume
}

__tmcp_end() {
  __tmcp_status=$?
  # bash 3.2 reports a syntax error in an eval, but does not fail.
  if ((__tmcp_old && !__tmcp_status)); then __tmcp_parses || __tmcp_status=2; fi
  if __tmcp_ran_one_program; then __tmcp_simple=1; elif ((__tmcp_status)); then __tmcp_chain_traps; fi
  __tmcp_conclude
  __tmcp_tidy
  __tmcp_arm
  __tmcp_ended=1
  \return "$__tmcp_status"
}

# Whether our command was only a program and its literal arguments, and so set no variable or trap.
# bash hashes each program that it finds on PATH.
__tmcp_ran_one_program() {
  ((${#__tmcp_text} < 500)) || \return 1
  __tmcp_line=${__tmcp_text#*$'\n'}
  [[ $__tmcp_line != *[$'\n;&|$(']* ]] || \return 1
  __tmcp_line=${__tmcp_line%% *}
  case $__tmcp_line in
    echo | pwd | true | false | : | test | type) ;;
    '' | time | */*) \return 1 ;;
    *) \builtin hash -t -- "$__tmcp_line" || \return 1 ;;
  esac
  ! \builtin declare -F -- "$__tmcp_line" && ! \builtin alias -- "$__tmcp_line"
}

# The whole line is parsed before the `return` on it runs, and nothing runs after that.
__tmcp_parses() {
  \eval "\\return 0; { $__tmcp_text"$'\n\n}'
  \return 1
}

# After an unset variable under `set -u`, bash goes on with the next line, unless all are one command.
# Not if a line may change how later ones are parsed.
__tmcp_join_lines() {
  [[ $__tmcp_traps == 0 && $__tmcp_text == *$'\n'* && $__tmcp_text != *alias* && $__tmcp_text != *shopt* ]] || \return 0
  if (__tmcp_parses) &>/dev/null; then __tmcp_text="{ $__tmcp_text"$'\n\n}'; fi
}

# Undoes what a command of ours must not leave behind.
__tmcp_tidy() {
  \set +e
  if [[ $__tmcp_guarded ]]; then \unset -f trap exit; fi
  __tmcp_running='' __tmcp_abort='' __tmcp_text='' __tmcp_guarded='' __tmcp_simple='' __tmcp_word=prompt
}

# First in PROMPT_COMMAND. It ends typed commands, and ours when an interrupt has skipped __tmcp_end.
__tmcp_precmd() {
  __tmcp_status=$? __tmcp_stages=("${PIPESTATUS[@]}")
  if ((__tmcp_ended)); then __tmcp_ended=0; else __tmcp_end_at_prompt; fi
  __tmcp_before=${__tmcp_before:-${PROMPT_COMMAND[*]-}}
  if [[ $__tmcp_their_trap ]]; then __tmcp_give_back_traps; fi
  \return "$__tmcp_status"
}

__tmcp_end_at_prompt() {
  if [[ $__tmcp_running ]]; then
    # bash 3.2 leaves 1 after an interrupted eval.
    if ((__tmcp_old)); then __tmcp_status=130; fi
    if [[ $__tmcp_abort ]]; then __tmcp_stopped; fi
    __tmcp_tidy
  elif ((${#__tmcp_stages[@]} > 1)); then
    \builtin printf -v __tmcp_line ' %s' "${__tmcp_stages[@]}"
    __tmcp_mark "pipes;${__tmcp_line# }"
  fi
  __tmcp_mark_end "$__tmcp_status"
  __tmcp_private_history
  __tmcp_chain_traps
}

# Leaves what a builtin prints in __tmcp_line, without a subshell if there is a file to go through.
__tmcp_capture() {
  if [[ -w $__tmcp_folder/command ]]; then
    { \builtin "$@"; \builtin printf '\0'; } 9<>"$__tmcp_folder/capture" >&9
    IFS= \builtin read -rd '' __tmcp_line <"$__tmcp_folder/capture"
  else
    __tmcp_line=$(\builtin "$@")
  fi
}

# Takes the line that we typed out of a person's history, unless HISTCONTROL has kept it out.
__tmcp_forget_line() {
  HISTTIMEFORMAT='' __tmcp_capture history 1
  [[ $__tmcp_line == *'"$__tm"'* ]] || \return 0
  __tmcp_line=${__tmcp_line#"${__tmcp_line%%[0-9]*}"}
  \builtin history -d "${__tmcp_line%%[!0-9]*}"
}

# Where commands are audited these variables are read-only, and an assignment would end our function.
__tmcp_set() {
  \builtin printf -v "$1" %s "$2" 2>/dev/null || :
}

# Not unset: `history -a` would then write to ~/.history.
__tmcp_private_history() {
  [[ $__tmcp_private == 1 ]] || \return 0
  __tmcp_set HISTFILE "${__tmcp_history:-/dev/null}"
  [[ $__tmcp_history ]] || \export -n HISTFILE
  [[ ${HISTCONTROL-} == *ignorespace* ]] || __tmcp_set HISTCONTROL "ignorespace:${HISTCONTROL-}"
}

# Last in PROMPT_COMMAND. The user's hooks may have built PS1, or loaded secrets as direnv does.
__tmcp_postcmd() {
  # A hook that keeps moving itself outside ours is left there, or the two would add copies without end.
  __tmcp_line=${PROMPT_COMMAND[*]-}
  if [ "${__tmcp_before:-$__tmcp_line}" != "$__tmcp_line" ] && [[ $__tmcp_line == *__tmcp_precmd*__tmcp_postcmd* ]]; then
    # The first time this only sets it, since many hooks move once as they install themselves.
    __tmcp_settled=${__tmcp_settled+$__tmcp_line}
  fi
  __tmcp_before=
  __tmcp_arm
  [[ ! $__tmcp_report_key || ${PROMPT_COMMAND[*]-} == "$__tmcp_first$__tmcp_last" ]] || __tmcp_report
}

# Puts our hooks back wherever a command or a prompt theme has replaced them.
__tmcp_arm() {
  # One plain comparison, since matching patterns is slow in a UTF-8 locale.
  __tmcp_line=${PROMPT_COMMAND[*]-}${PS1-}${PS2-}${PS0-}${HISTFILE-}
  [ "$__tmcp_line" = "$__tmcp_armed" ] || __tmcp_rearm || :
}

__tmcp_surround() {
  [[ ${PROMPT_COMMAND-} == "$__tmcp_first"* ]] || __tmcp_set PROMPT_COMMAND "$__tmcp_first${PROMPT_COMMAND-}"
  # From bash 5.1 it may be an array.
  __tmcp_line=0
  ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 501)) && for __tmcp_line in "${!PROMPT_COMMAND[@]}"; do :; done
  if [[ ${PROMPT_COMMAND[__tmcp_line]-} != *"$__tmcp_last" ]]; then
    if ((__tmcp_line)); then __tmcp_line="PROMPT_COMMAND[$__tmcp_line]"; else __tmcp_line=PROMPT_COMMAND; fi
    __tmcp_set "$__tmcp_line" "${!__tmcp_line-}$__tmcp_last"
  fi
}

__tmcp_rearm() {
  __tmcp_private_history
  [[ ${__tmcp_settled-} && ${PROMPT_COMMAND[*]-} == "$__tmcp_settled" ]] || __tmcp_surround
  if [[ ${PS1-} != "$__tmcp_prompt"*"$__tmcp_ready" ]]; then
    PS1=${PS1-}
    PS1=${PS1//"$__tmcp_prompt"/}
    PS1=$__tmcp_prompt${PS1//"$__tmcp_ready"/}$__tmcp_ready
  fi
  [[ ${PS2-} == *"$__tmcp_more"* ]] || PS2=${PS2-}$__tmcp_more
  [[ ${PS0-} == *"$__tmcp_typed"* ]] || PS0=${PS0-}$__tmcp_typed
  # Exported, they would call functions that a nested shell does not have.
  \export -n PROMPT_COMMAND PS0 PS1 PS2
  __tmcp_armed=${PROMPT_COMMAND[*]-}$PS1$PS2$PS0${HISTFILE-}
}

# Under `set -e` a failure would end the shell. This stops the command instead, from any depth, with the
# status $1. An unset variable or a syntax error runs only the EXIT trap, and an interrupt there calls the exit off.
__tmcp_stop() {
  [[ $- == *e* && $1 != 0 && $1 != *[!0-9]* ]] && __tmcp_in_command || \return 0
  \set +e
  __tmcp_capture trap -p INT EXIT
  __tmcp_abort=$1 __tmcp_held=$__tmcp_line
  \builtin trap - INT
  # Before 5.1 the signal itself would end bash here, but a loop is also interrupted with its job.
  for __tl in 1 2; do /bin/sh -c 'kill -INT $$' && :; done
  # Without job control. bash looks for signals between commands.
  \builtin kill -INT $$
  :
}

__tmcp_in_command() {
  [[ ${__tmcp_running-} && $BASH_SUBSHELL == 0 && ${BASHPID:-$$} == "$$" ]]
}

__tmcp_stopped() {
  __tmcp_status=$__tmcp_abort
  __tmcp_tidy
  \builtin eval "$__tmcp_held"
  __tmcp_mend_terminal
  __tmcp_check_shell
  # Before 5.1, bash believes that it is still in a trap until another one has ended.
  \builtin trap '\builtin trap - RETURN' RETURN
}

# So that after `cd sub; exit` the next shell starts in sub. $1 is the status.
__tmcp_exit() {
  # bash 3.2 leaves the status at 0 after an unset variable.
  if ((__tmcp_old && !$1)) && [[ $__tmcp_guarded ]]; then __tmcp_stop 1; fi
  if (($1 != 129 && $1 != 143)) && [[ -t 8 || -t 0 ]]; then __tmcp_stop "$1"; fi
  [[ ${PWD-} == *[[:cntrl:]]* ]] || __tmcp_mark "leaving;$PWD"
  \return "$1"
}

# Our traps, and what goes around the user's own. Both of our evals fail when the command does, and
# their ERR trap must not run for those. None of these has a single quote in it.
__tmcp_on_error='{ __tmcp_stop $?;} &>/dev/null'
__tmcp_before_error='case $((__tmcp_code=$?,__tmcp_ended))$_ in 1*|"0${__tmcp_text:-$__tm}");;*) '
__tmcp_after_error=$'\n;;esac;{ __tmcp_stop $__tmcp_code;} &>/dev/null'
__tmcp_on_exit='{ __tmcp_exit $?&&:;} 8>&1 &>/dev/null;'

# Adds our traps to whichever are set. A function sees the shell's ERR trap only under `set -E`.
# Under `&&`, a plain eval would put that trap back as it ends.
# shellcheck disable=SC2064
__tmcp_chain_traps() {
  [[ $__tmcp_private == 1 || $__tmcp_guarded ]] || \return 0
  __tmcp_capture trap -p ERR
  case $__tmcp_line in
    *__tmcp_stop*) ;;
    '' | 'trap -- - '*) \builtin trap "$__tmcp_on_error" ERR ;;
    *)
      __tmcp_line=${__tmcp_line#trap -- }
      \builtin eval "\\builtin trap \"\$__tmcp_before_error\"${__tmcp_line% ERR*}\"\$__tmcp_after_error\" ERR"
      ;;
  esac
  __tmcp_capture trap -p EXIT
  case $__tmcp_line in '' | 'trap -- - '*) __tmcp_line=' EXIT' ;; esac
  [[ $__tmcp_line == *__tmcp_exit* ]] || \builtin eval "\\builtin trap \"\$__tmcp_on_exit\"${__tmcp_line#trap -- }"
}

# For one command that may set traps or `set -e`, functions stand in for two builtins.
__tmcp_guard() {
  if [[ -o posix ]] || \builtin declare -F trap || \builtin declare -F exit; then \return 0; fi
  __tmcp_guarded=1
  __tmcp_chain_traps
  # shellcheck disable=SC2064,SC2317,SC2329
  function trap {
    {
      \builtin trap "$@" 2>&9 || \return
      if __tmcp_in_command; then __tmcp_chain_traps; fi
      # The RETURN trap is not meant for this function.
      __tl=$(\builtin trap -p RETURN)
      [[ ! $__tl ]] || \builtin trap "{ \\builtin $__tl;} 2>/dev/null" RETURN
    } 9>&2 2>/dev/null
  }
  \builtin declare -ft trap
  # shellcheck disable=SC2317,SC2329
  function exit {
    { __tmcp_status=$?; __tmcp_stop "${1:-$__tmcp_status}"; __tmcp_running='' __tmcp_flags=''; __tmcp_resume && :; } &>/dev/null
    \builtin exit "$@"
  }
} &>/dev/null

# A person's shell has our traps only while our command runs.
# shellcheck disable=SC2064
__tmcp_borrow_trap() {
  __tmcp_capture trap -p ERR
  __tmcp_their_trap=${__tmcp_line:-trap - ERR}
  \builtin trap "$__tmcp_on_error" ERR
}

__tmcp_give_back_traps() {
  __tmcp_capture trap -p EXIT
  case $__tmcp_line in
    *"'$__tmcp_on_exit'"*) \builtin trap - EXIT ;;
    *"$__tmcp_on_exit"*) \builtin eval "\\builtin ${__tmcp_line%%"$__tmcp_on_exit"*}${__tmcp_line#*"$__tmcp_on_exit"}" ;;
  esac
  \builtin eval "\\builtin $__tmcp_their_trap"
  __tmcp_their_trap=''
  [[ $__tmcp_had == *E* ]] || \set +E
}

# The prompts name the key's variable and not its value, so printing one forges nothing. Nor does
# expanding one, since an empty __tmcp_word makes it another mark while a command runs.
# __tm sets it again even if that command has removed every function.
__tmcp_prompt='\[\e]7331;${__tmcp_key-};${__tmcp_word:-shown};$?\a\]'
__tmcp_ready='\[\e]7331;${__tmcp_key-};ready\a\]'
__tmcp_more='\[\e]7331;${__tmcp_key-};more\a\]'
__tmcp_typed='\e]7331;${__tmcp_key-};typed\a'
__tmcp_first=$'\n{ __tmcp_precmd&&:;} 8>&1 9>&2 &>/dev/null\n'
__tmcp_last=$'\n{ __tmcp_postcmd;} &>/dev/null'
__tmcp_running='' __tmcp_abort='' __tmcp_their_trap='' __tmcp_word=prompt __tmcp_armed=none __tmcp_ended=0
__tmcp_held='' __tmcp_guarded=''
__tmcp_old=$((BASH_VERSINFO[0] < 4))

if [[ $__tmcp_private == 1 ]]; then
  # shellcheck disable=SC2064
  \builtin trap "$__tmcp_on_error" ERR
  __tmcp_chain_traps
else
  __tmcp_forget_line
fi
__tmcp_arm
# PS0 came with bash 4.4, and its mark needs variables to be expanded.
__tmcp_line=$((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 404))
\builtin shopt -q promptvars || __tmcp_line=0
__tmcp_hello "$__tmcp_line"
