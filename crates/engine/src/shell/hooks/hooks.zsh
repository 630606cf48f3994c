# zsh 5. A function that zsh calls by itself drops its stderr, to keep `set -x` quiet.

# What the trigger evaluates: at top level, so that `typeset` and `set --` last. zsh parses all of
# an eval before it runs any, so the mark must come first for a syntax error to be shown.
__tm='__tmcp_text=; __tmcp_take
{ \eval "$__tmcp_prelude$__tmcp_text" } always { { __tmcp_end; \set +e; \eval "$__tmcp_their_trap" } 8>&1 9>&2 2>/dev/null }
{ __tmcp_finish && : } 2>/dev/null'

# A function cannot change tracing for its caller, so the trigger turns it off, and this back on.
__tmcp_prelude='{ [[ $__tmcp_had != *x* ]] || \set -x } 2>/dev/null; '$__tmcp_prelude

__tmcp_take() {
  __tmcp_fetch
  __tmcp_their_trap=
  if [[ $__tmcp_private == 0 || $__tmcp_strict == 1 ]]; then __tmcp_borrow_trap; fi
  if [[ $__tmcp_private == 1 && $__tmcp_verdict == begin ]] && (( ${#__tmcp_text} < 4096 )); then \builtin print -rs -- "$__tmcp_text"; fi
  # eval resets pipestatus as it returns.
  if [[ $__tmcp_piped == 1 ]]; then __tmcp_text+=$'\n{ __tmcp_pipes "${pipestatus[@]}" && :; } 2>/dev/null'; fi
  __tmcp_running=1 __tmcp_caught= __tmcp_soft=
  if [[ $__tmcp_strict == 1 ]]; then __tmcp_soften; fi
  __tmcp_mark "$__tmcp_verdict"
}

# An unset variable under `set -eu` ends the shell, and no trap runs first. So where a command begins
# with that and never undoes it, the option is turned off again, and our trap alone stops the command.
# Not if it loads other code, which may replace that trap, or fail without running it.
__tmcp_soften() {
  \emulate -L zsh -o extended_glob
  \local -a match mbegin mend
  \local head=${__tmcp_text[1,500]}
  [[ $head == (#b)(([[:space:]]|\#[^$'\n']#$'\n')#set\ -[a-z\ _-]##)([\;$'\n']|\&\&)* ]] || \return 0
  head=$match[1]
  [[ $__tmcp_text != *(set\ +|unsetopt|trap*ERR|source\ |eval\ |[$'\n;&|{'][[:space:]]#.\ |(then|do)\ .\ )* ]] || \return 0
  [[ $head == *(\ -[a-z]#u|nounset)* ]] || \return 0
  __tmcp_text="$head; [[ ! -o err_exit ]] || { \\set +e; __tmcp_soft=1 }${__tmcp_text[$#head+1,-1]}"
}

__tmcp_cd() {
  \emulate -L zsh -o no_auto_pushd
  \builtin cd -q -- "$1"
}

__tmcp_end() {
  __tmcp_status=$?
  \set +e
  __tmcp_status=${__tmcp_abort:-$__tmcp_status} __tmcp_running= __tmcp_abort= __tmcp_text=
  __tmcp_check_terminal
  __tmcp_check_shell
  __tmcp_mark_end "$__tmcp_status"
  __tmcp_arm
}

# If our trap did not catch the failure, the user's did, and would run again if the trigger's eval failed too.
__tmcp_finish() {
  \return $(( __tmcp_caught ? __tmcp_status : 0 ))
}

__tmcp_precmd() {
  { __tmcp_pipes "${pipestatus[@]}" && :; __tmcp_mark_end $? } 2>/dev/null
}

__tmcp_preexec() {
  { __tmcp_mark typed } 2>/dev/null
}

__tmcp_keep_out_of_history() {
  # With `!`, the failure runs no ERR trap.
  { ! [[ $1 == *'eval "$__tm"'* ]] } 2>/dev/null
}

# The last precmd hook. The user's may have built the prompts, or loaded secrets as direnv does.
__tmcp_last_precmd() {
  { __tmcp_arm; [[ -z $__tmcp_report_key || $#precmd_functions == 2 ]] || __tmcp_report } 2>/dev/null
}

# Puts our hooks back wherever a command or a prompt theme has replaced them.
__tmcp_arm() {
  { \emulate -L zsh -o no_xtrace } 2>/dev/null
  if [[ $__tmcp_private == 1 ]]; then
    SAVEHIST=0
    if [[ -n $__tmcp_history ]]; then HISTFILE=$__tmcp_history; else \unset HISTFILE; fi
  fi
  precmd_functions=(__tmcp_precmd ${precmd_functions:#__tmcp_*} __tmcp_last_precmd)
  preexec_functions=(${preexec_functions:#__tmcp_*} __tmcp_preexec)
  zshaddhistory_functions=(${zshaddhistory_functions:#__tmcp_*} __tmcp_keep_out_of_history)
  \local open=$'%{\e]7331;'$__tmcp_key close=$'\a%}'
  # `%(1e..x)` is x only outside any eval, so a command that prints the prompt does not end itself.
  \local begins="$open;%(1e..prompt);%?$close" ready="$open;ready$close"
  __tmcp_wrap PS1 "$begins" "$ready"
  __tmcp_wrap PS2 '' "$open;more$close"
  if [[ -n $RPROMPT ]]; then __tmcp_wrap RPROMPT "$begins" "$ready"; fi
  # The sign for a missing newline is printed before any hook runs.
  PROMPT_EOL_MARK=${PROMPT_EOL_MARK-'%B%S%#%s%b'}
  __tmcp_wrap PROMPT_EOL_MARK "$begins" ''
}

__tmcp_wrap() {
  \emulate -L zsh -o extended_glob
  \local ours=$'%{\e]7331;[^\a]#\a%}'
  \typeset -g +x "$1=$2${${(P)1}//${~ours}}$3"
}

# Under `set -e` a failure would end the shell. An interrupt stops just the command, from
# any depth; err_return would leave only the innermost function.
__tmcp_trap='{ __tmcp_status=$? __tmcp_caught=1
if [[ -n $__tmcp_running && ( -o err_exit || -n $__tmcp_soft ) ]]; then
  (( ZSH_SUBSHELL == 0 )) || \exit $__tmcp_status
  __tmcp_abort=$__tmcp_status; \unsetopt err_exit; \kill -INT $$
fi } 2>/dev/null'

# Sets that trap for one command. The shell's own may be a function or a string.
__tmcp_borrow_trap() {
  \setopt local_options no_local_traps
  __tmcp_their_trap=$'\\trap - ZERR\n'$(\trap)
  \trap "$__tmcp_trap" ZERR
}

__tmcp_running= __tmcp_abort= __tmcp_soft=
if [[ $__tmcp_private == 1 ]]; then \trap "$__tmcp_trap" ZERR; fi
__tmcp_arm
__tmcp_hello 1
