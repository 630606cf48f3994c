# shellcheck shell=bash disable=SC1090,SC1091,SC2154
# bash's --rcfile: the user's own files, then our hooks.
# `|| :` keeps a `set -e` in one of them from ending the shell halfway.

# With --rcfile bash is no login shell, so where one is due its files are read by hand.
if [[ $__tmcp_login == 1 ]]; then
  [[ -r /etc/profile ]] && { \. /etc/profile || :; }
  # Apple's puts the system's folders first.
  [[ $PATH == "$__tmcp_front"* ]] || PATH=$__tmcp_front$PATH
  for __tmcp_rc in ~/.bash_profile ~/.bash_login ~/.profile ~/.bashrc; do
    [[ -r $__tmcp_rc ]] && { \. "$__tmcp_rc" || :; \break; }
  done
elif [[ -r ~/.bashrc ]]; then
  \. ~/.bashrc || :
fi
\eval "$__tmcp_load"
