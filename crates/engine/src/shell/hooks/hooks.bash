# shellcheck shell=bash disable=SC2016,SC2034,SC2154,SC2128
# bash 3.2 and later. Most of this runs for every command, so it starts no process, and what is
# seldom needed sits behind one cheap test, in a function of its own: bash copies a whole body to call it.

# What the trigger evaluates: at top level, so that `declare` and `set --` last. The loop is there
# for the ERR trap to break out of. The redirections silence tracing and a DEBUG trap.
# It is one line because bash 5.2 misreads the line after an eval with an unclosed quote.
__tm='__tmcp_had=$- __tmcp_text=;\set -E;__tmcp_take;for __tl in 1;do \eval "$__tmcp_text";done;{ __tmcp_end ${__tmcp_word:=prompt}&&:;} 8>&1 9>&2 &>/dev/null'

__tmcp_take() {
  __tmcp_fetch
  # A command may have replaced the trap that an agent's shell starts with.
  if ((!__tmcp_private || __tmcp_strict)); then __tmcp_borrow_trap; fi
  if ((!__tmcp_private)); then
    __tmcp_forget_line
  elif [[ $__tmcp_verdict == begin ]] && ((${#__tmcp_text} < 4096)); then
    \builtin history -s -- "$__tmcp_text"
  fi
  # If PROMPT_COMMAND runs before any command has, bash leaves this empty until it is unset.
  [[ ${PIPESTATUS-} ]] || \unset PIPESTATUS
  # A function may set a trap too.
  __tmcp_line=${__tmcp_text:0:64}
  if \builtin declare -F -- "${__tmcp_line%%[ ;]*}" >/dev/null; then __tmcp_traps=1; fi
  if ((__tmcp_traps || __tmcp_has_trap || __tmcp_may_have_trap)); then __tmcp_hold_trap; fi
  __tmcp_may_have_trap=$__tmcp_traps
  # eval resets PIPESTATUS as it returns.
  if ((__tmcp_piped)); then __tmcp_text+=$'\n{ __tmcp_pipes "${PIPESTATUS[@]}"&&:;} &>/dev/null'; fi
  __tmcp_text=$'{ __tmcp_begin&&:;} &>/dev/null\n'$__tmcp_text __tmcp_running=1 __tmcp_word=''
}

__tmcp_begin() {
  if [[ $__tmcp_held ]]; then __tmcp_release_trap; fi
  __tmcp_mark "$__tmcp_verdict"
  __tmcp_resume
}

__tmcp_end() {
  __tmcp_status=${__tmcp_abort:-$?}
  # bash 3.2 reports a syntax error in an eval, but does not fail.
  if ((__tmcp_old && !__tmcp_status)); then __tmcp_parses || __tmcp_status=2; fi
  if ((__tmcp_status || __tmcp_stty)); then __tmcp_check_terminal; fi
  __tmcp_check_shell
  __tmcp_mark_end "$__tmcp_status"
  __tmcp_tidy "$__tmcp_status"
  __tmcp_arm
  __tmcp_ended=1
  \return "$__tmcp_status"
}

# Whether our command was only a program and its literal arguments. bash hashes each one that it finds on PATH.
__tmcp_ran_one_program() {
  ((${#__tmcp_text} < 500)) || \return 1
  __tmcp_line=${__tmcp_text#*$'\n'}
  [[ $__tmcp_line != *[$'\n;&|$(']* ]] || \return 1
  __tmcp_line=${__tmcp_line%% *}
  case $__tmcp_line in
    echo | pwd) ;;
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

# Undoes what a command of ours must not leave behind. $1 is the status that the trigger will end with.
__tmcp_tidy() {
  \set +e
  if [[ $__tmcp_their_trap ]]; then
    # Under `&&`, a plain eval would put the ERR trap back as it ends.
    \builtin eval "\\builtin $__tmcp_their_trap"
    if (($1 && !__tmcp_private)); then __tmcp_hold_trap; fi
    [[ $__tmcp_had == *E* ]] || \set +E
  elif (($1)); then
    __tmcp_hold_trap
  fi
  __tmcp_running='' __tmcp_abort='' __tmcp_text='' __tmcp_their_trap='' __tmcp_word=prompt
}

# First in PROMPT_COMMAND. It ends typed commands, and ours when an interrupt has skipped __tmcp_end.
__tmcp_precmd() {
  __tmcp_status=$? __tmcp_stages=("${PIPESTATUS[@]}")
  if [[ $__tmcp_held ]]; then __tmcp_release_trap; fi
  if ((__tmcp_ended)); then __tmcp_ended=0; else __tmcp_end_at_prompt; fi
  \return "$__tmcp_status"
}

__tmcp_end_at_prompt() {
  if [[ $__tmcp_running ]]; then
    # bash 3.2 leaves 1 after an interrupted eval.
    if ((__tmcp_old)); then __tmcp_status=${__tmcp_abort:-130}; fi
    __tmcp_tidy 0
  elif ((${#__tmcp_stages[@]} > 1)); then
    \builtin printf -v __tmcp_line ' %s' "${__tmcp_stages[@]}"
    __tmcp_mark "pipes;${__tmcp_line# }"
  fi
  __tmcp_mark_end "$__tmcp_status"
  __tmcp_private_history
  __tmcp_may_have_trap=1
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
  __tmcp_arm
  [[ ! $__tmcp_report_key || ${PROMPT_COMMAND[*]-} == "$__tmcp_first$__tmcp_last" ]] || __tmcp_report
}

# Puts our hooks back wherever a command or a prompt theme has replaced them.
__tmcp_arm() {
  # One plain comparison, since matching patterns is slow in a UTF-8 locale.
  __tmcp_line=${PROMPT_COMMAND[*]-}${PS1-}${PS2-}${PS0-}${HISTFILE-}
  [ "$__tmcp_line" = "$__tmcp_armed" ] || __tmcp_rearm || :
}

__tmcp_rearm() {
  __tmcp_private_history
  [[ ${PROMPT_COMMAND-} == "$__tmcp_first"* ]] || __tmcp_set PROMPT_COMMAND "$__tmcp_first${PROMPT_COMMAND-}"
  # From bash 5.1 it may be an array.
  __tmcp_line=0
  ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 501)) && for __tmcp_line in "${!PROMPT_COMMAND[@]}"; do :; done
  if [[ ${PROMPT_COMMAND[__tmcp_line]-} != *"$__tmcp_last" ]]; then
    if ((__tmcp_line)); then __tmcp_line="PROMPT_COMMAND[$__tmcp_line]"; else __tmcp_line=PROMPT_COMMAND; fi
    __tmcp_set "$__tmcp_line" "${!__tmcp_line-}$__tmcp_last"
  fi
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

# Under `set -e` a failure would end the shell. This stops the command instead: it leaves each
# function or sourced file in turn, as the failure passes up, and then the loop in __tm.
__tmcp_failed() {
  [[ $__tmcp_running && $BASH_SUBSHELL == 0 && ($- == *e* || $__tmcp_abort) ]] || \return 1
  \set +e
  __tmcp_abort=${__tmcp_abort:-$1}
  # bash 3.2 calls the trap no more once that has returned from a function.
  if ((__tmcp_old)) && [[ ${FUNCNAME[1]-}${BASH_SOURCE[1]-} ]]; then \builtin kill -INT $$; fi
}
__tmcp_trap='{ if __tmcp_failed $?; then if [[ ${FUNCNAME[0]-}${BASH_SOURCE[0]-} ]]; then \return "$__tmcp_abort"; else \break 1000; fi; fi; } >/dev/null 2>&1'

# Sets that trap for one command. A function sees the shell's ERR trap only under `set -E`.
# shellcheck disable=SC2064
__tmcp_borrow_trap() {
  __tmcp_capture trap -p ERR
  __tmcp_their_trap=${__tmcp_line:-trap - ERR}
  \builtin trap "$__tmcp_trap" ERR
}

# Both of our evals fail when the command does, and each would run the user's ERR trap once more. bash
# runs it only if it was set both before and after, so it is off as the inner begins and the outer ends.
__tmcp_hold_trap() {
  __tmcp_capture trap -p ERR
  __tmcp_held=$__tmcp_line
  [[ $__tmcp_held == *__tmcp_failed* ]] || __tmcp_has_trap=1
  \builtin trap - ERR
}

__tmcp_release_trap() {
  \builtin eval "\\builtin $__tmcp_held"
  __tmcp_held=''
}

# So that after `cd sub; exit` the next shell starts in sub. $1 is the status.
__tmcp_exit() {
  [[ ${PWD-} == *[[:cntrl:]]* ]] || __tmcp_mark "leaving;$PWD"
  [[ $__tmcp_running && $- == *e* && $1 != 0 ]] || \return 0
  ((!__tmcp_old && $1 != 129 && $1 != 143)) && [[ -t 0 || -t 1 || -t 2 ]] && __tmcp_revive "$1"
}

# Under `set -e`, an unset variable or a syntax error ends bash, and no ERR trap runs. Nothing calls that
# off, so a new bash takes over its process and all that it had defined, hooks included.
__tmcp_revive() {
  \set +eux
  __tmcp_status=$1 __tmcp_flags='' __tmcp_text='' __tmcp_armed=none
  __tmcp_line=$(
    \builtin echo 'unset PROMPT_COMMAND; shopt -s extglob'
    for __tl in $(IFS=; \builtin compgen -v); do
      # Here bash 3.2 needs the opening bracket of each pattern.
      case $__tl in (BASH* | FUNCNAME | GROUPS | DIRSTACK | LINENO | *RANDOM | *SECONDS | EPOCH* | HISTCMD | PIPESTATUS | _) ;; (*) \builtin declare -p "$__tl" ;; esac
    done
    \builtin declare -f; \builtin alias -p; \builtin shopt -p; \builtin trap -p
  )
  \builtin shopt -s execfail
  \export PROMPT_COMMAND='{ \. /dev/fd/7; \exec 7<&-; __tmcp_revived; } &>/dev/null'
  \builtin exec "$BASH" --norc -i 7<<<"$__tmcp_line" </dev/tty >/dev/tty 2>&1
}

__tmcp_revived() {
  __tmcp_mark 'amiss;revived'
  __tmcp_mark_end "$__tmcp_status"
  __tmcp_tidy 0
  __tmcp_arm
  __tmcp_mark "hello;1;$__tmcp_near"
}

# The prompts name the key's variable and not its value, so printing one forges nothing. Nor does
# expanding one, since an empty __tmcp_word makes it another mark while a command runs.
# __tm sets it again even if that command has removed every function.
__tmcp_prompt='\[\e]7331;${__tmcp_key-};${__tmcp_word:-shown};$?\a\]'
__tmcp_ready='\[\e]7331;${__tmcp_key-};ready\a\]'
__tmcp_more='\[\e]7331;${__tmcp_key-};more\a\]'
__tmcp_typed='\e]7331;${__tmcp_key-};typed\a'
__tmcp_first=$'\n{ __tmcp_precmd&&:;} &>/dev/null\n'
__tmcp_last=$'\n{ __tmcp_postcmd;} &>/dev/null'
__tmcp_running='' __tmcp_abort='' __tmcp_their_trap='' __tmcp_word=prompt __tmcp_armed=none __tmcp_ended=0
__tmcp_held='' __tmcp_has_trap=0 __tmcp_may_have_trap=0
__tmcp_old=$((BASH_VERSINFO[0] < 4))

if [[ $__tmcp_private == 1 ]]; then
  # shellcheck disable=SC2064
  \builtin trap "$__tmcp_trap" ERR
    # The user's own trap comes first.
  __tmcp_capture trap -p EXIT
  [[ $__tmcp_line ]] || \builtin trap '{ __tmcp_exit $?;} &>/dev/null' EXIT
else
  __tmcp_forget_line
fi
__tmcp_arm
# PS0 came with bash 4.4, and its mark needs variables to be expanded.
__tmcp_line=$((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 404))
\builtin shopt -q promptvars || __tmcp_line=0
__tmcp_hello "$__tmcp_line"
