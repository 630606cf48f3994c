# Stands in for .zshenv. ZDOTDIR is the user's again by now, so zsh finds the other files itself.

# A scheduled command runs just before the first prompt, after all of those files, and unlike a
# precmd hook it cannot be lost to one that sets precmd_functions.
\sched +0 '\eval "$__tmcp_load"'

if [[ $__tmcp_rc == 0 ]]; then
  \unsetopt rcs
elif [[ -r ${ZDOTDIR:-$HOME}/.zshenv ]]; then
  \. "${ZDOTDIR:-$HOME}/.zshenv"
fi
