# Stands in for .zshenv. ZDOTDIR is the user's again by now, so zsh finds the other files itself.

# Apple's zprofile puts the system's folders first. Those that it overtook go back in front of them.
__tmcp_mend_path() {
  \emulate -L zsh
  \local front at
  front=(${(s.:.)__tmcp_front}) at=${path[(i)/usr(/local|)/bin]}
  path[at,at-1]=(${front:*path})
  path=(${(u)path})
}
[[ -z $__tmcp_front ]] || \sched +0 __tmcp_mend_path

# A scheduled command runs just before the first prompt, after all of those files, and unlike a
# precmd hook it cannot be lost to one that sets precmd_functions.
\sched +0 '\eval "$__tmcp_load"'

if [[ $__tmcp_rc == 0 ]]; then
  \unsetopt rcs
elif [[ -r ${ZDOTDIR:-$HOME}/.zshenv ]]; then
  \. "${ZDOTDIR:-$HOME}/.zshenv"
fi
