# shellcheck shell=sh disable=SC1090,SC1091,SC2154
# sh's $ENV: the user's own files, then our hooks.
# `command` keeps a syntax error in one of them from ending this file too.

if [ "$__tmcp_rc" = 1 ]; then
  if [ "$__tmcp_login" = 1 ]; then
    [ -r /etc/profile ] && { \command . /etc/profile || :; }
    # Apple's puts the system's folders first.
    case $PATH in "$__tmcp_front"*) ;; *) PATH=$__tmcp_front$PATH ;; esac
    [ -r ~/.profile ] && { \command . ~/.profile || :; }
  fi
  \eval "__tmcp_rc=\"${ENV-}\""
  [ -r "$__tmcp_rc" ] && { \command . "$__tmcp_rc" || :; }
fi
\eval "$__tmcp_load"
