# zsh 5. A function that zsh calls by itself drops its stderr, to keep `set -x` quiet.

# What the trigger evaluates: at top level, so that `typeset` and `set --` last. zsh parses all of
# an eval before it runs any, so the mark must come first for a syntax error to be shown.
__tm='__tmcp_text=; __tmcp_take
{ \eval "$__tmcp_prelude$__tmcp_text" } always { { __tmcp_status=$? } 2>/dev/null; { __tmcp_end; \eval "$__tmcp_their_trap" } 8>&1 9>&2 2>/dev/null }
{ __tmcp_finish && : } 2>/dev/null'

# A function cannot change tracing for its caller, so the trigger turns it off, and this back on.
__tmcp_prelude='{ [[ $__tmcp_had != *x* ]] || \set -x } 2>/dev/null; '$__tmcp_prelude

__tmcp_take() {
  __tmcp_fetch
  __tmcp_their_trap=
  if [[ $__tmcp_private == 0 ]]; then __tmcp_borrow_trap; fi
  if [[ $__tmcp_private == 1 && $__tmcp_verdict == begin ]] && (( ${#__tmcp_text} < 4096 )); then \builtin print -rs -- "$__tmcp_text"; fi
  # eval resets pipestatus as it returns.
  if [[ $__tmcp_piped == 1 ]]; then __tmcp_text+=$'\n{ __tmcp_pipes "${pipestatus[@]}" && :; } 2>/dev/null'; fi
  __tmcp_running=1 __tmcp_caught=
  # A function may set a trap or an option too.
  if [[ $__tmcp_strict$__tmcp_traps != 00 || -o err_exit ]] || (( ${+functions[${${__tmcp_text:0:64}%%[ ;]*}]} )); then __tmcp_guard; fi
  __tmcp_mark "$__tmcp_verdict"
}

# Under `set -e`, an error such as an unset variable ends the shell, and no trap runs first. So for one
# command, functions stand in for the builtins that change options and traps. They keep err_exit off, and our
# traps alone stop the command. continue_on_error, which means nothing to an interactive shell, holds its place.
__tmcp_guard() {
  \builtin setopt local_options no_ksh_arrays
  \local name
  # The command would not find the option in `$-`, or the user's own functions are in the way.
  [[ $__tmcp_text != *('$-'|'${-'|TRAP*ERR)* ]] || \return 0
  for name in $__tmcp_builtins[@] TRAP{ZERR,ERR,DEBUG}; do (( ! ${+functions[$name]} )) || \return 0; done
  # A function's EXIT trap runs in its caller, whose arguments and options are meant.
  for name in $__tmcp_builtins[@]; do
    functions[$name]='{ \builtin setopt local_options no_posix_traps no_ksh_arrays
      \builtin trap "$__tmcp_harden \\builtin '$name' ${(j: :)${(q)@}} || :; $__tmcp_soften" EXIT } 2>/dev/null'
  done
  __tmcp_guarded=1 __tmcp_text="$__tmcp_soften; $__tmcp_text" __tmcp_steps= __tmcp_tests=()
}
__tmcp_builtins=(set setopt unsetopt trap)
__tmcp_harden='{ [[ ! -o continue_on_error ]] || \builtin set -e +o continue_on_error } 2>/dev/null;'
__tmcp_soften='{ [[ ! -o err_exit || $ZSH_SUBSHELL != 0 ]] || { \builtin set +e -o continue_on_error; __tmcp_chain_trap } } 2>/dev/null'

# Adds our ZERR trap to whichever is set, and our DEBUG trap if there is none.
__tmcp_chain_trap() {
  \emulate -L zsh
  \builtin setopt no_local_traps
  \local -a words
  words=(${(z)"$(\builtin trap)"})
  \local at=$words[(I)(Z|)ERR]
  (( $words[(I)DEBUG] )) || { __tmcp_guarded=stepping; \builtin trap "$__tmcp_on_step" DEBUG }
  if (( ! at )); then
    \builtin trap "$__tmcp_trap" ZERR
  elif [[ $words[at-1] != *__tmcp_failed* ]]; then
    \builtin trap "{ __tmcp_note && : } 2>/dev/null; ${(Q)words[at-1]}"$'\n{ __tmcp_failed $__tmcp_code } 2>/dev/null' ZERR
  fi
}

__tmcp_note() {
  \return $(( __tmcp_code = $? ))
}

# An error ends only the innermost eval or sourced file, and then no ZERR trap runs. So this follows each
# command, with a letter for each depth: t if its status may be tested, and l if it loads code.
__tmcp_on_step='{ __tmcp_code=$?; [[ ! -o continue_on_error ]] || __tmcp_step } 2>/dev/null'
\typeset -gaU __tmcp_tests
__tmcp_step() {
  \local above=${(r:${#funcstack[@]}:)__tmcp_steps} letter=-
  # The first two letters are for the trigger and this function.
  if [[ $__tmcp_code != 0 && $above == ???* && ${#__tmcp_steps} -gt ${#above} ]]; then
    # A sourced file gives 126 for an error.
    if [[ $__tmcp_code == 126 || ( $above != *t* && ${__tmcp_steps:$((${#above} - 1))} == *l?* ) ]]; then __tmcp_failed $__tmcp_code; fi
  fi
  case $ZSH_DEBUG_CMD in
    ((if|while|until)' '*) __tmcp_tests+=(${${(M)${(f)ZSH_DEBUG_CMD}:#(if|elif|while|until) *}#* }) ;;
    (*'&&'* | *'||'* | '! '*) letter=t ;;
    ((eval|source|.)' '*) letter=l ;;
  esac
  if (( ${__tmcp_tests[(Ie)$ZSH_DEBUG_CMD]} )); then letter=t; fi
  __tmcp_steps=${above%?}$letter
}

# With a DEBUG trap, zsh runs the EXIT trap at the end of a list whose last command follows a failure.
# So ours goes at any failure, and the `always` block in __tm has two commands.
__tmcp_stop_stepping() {
  [[ $__tmcp_guarded != stepping || $(\builtin trap) != *__tmcp_step* ]] || \builtin trap - DEBUG
}

__tmcp_cd() {
  \emulate -L zsh -o no_auto_pushd
  \builtin cd -q -- "$1"
}

__tmcp_end() {
  \builtin set +e +o continue_on_error
  if [[ -n $__tmcp_guarded ]]; then \unfunction "${__tmcp_builtins[@]}"; __tmcp_stop_stepping; fi
  __tmcp_status=${__tmcp_abort:-$__tmcp_status} __tmcp_running= __tmcp_abort= __tmcp_text= __tmcp_guarded=
  __tmcp_conclude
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
__tmcp_failed() {
  __tmcp_stop_stepping
  [[ -n $__tmcp_running && ( -o err_exit || -o continue_on_error ) ]] || \return 0
  (( ZSH_SUBSHELL == 0 )) || \exit $1
  __tmcp_abort=$1
  \builtin set +e +o continue_on_error
  () { \builtin setopt local_options local_traps; \builtin trap - INT; \builtin kill -INT $$ }
}
__tmcp_trap='{ __tmcp_code=$? __tmcp_caught=1; __tmcp_failed $__tmcp_code } 2>/dev/null'

# Sets that trap for one command. The shell's own may be a function or a string.
__tmcp_borrow_trap() {
  \setopt local_options no_local_traps
  __tmcp_their_trap=$'\\trap - ZERR\n'$(\trap)
  \trap "$__tmcp_trap" ZERR
}

__tmcp_running= __tmcp_abort= __tmcp_guarded=
if [[ $__tmcp_private == 1 ]]; then \trap "$__tmcp_trap" ZERR; fi
__tmcp_arm
__tmcp_hello 1
