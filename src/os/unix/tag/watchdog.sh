# shellcheck shell=sh disable=SC2086,SC2154
# The start of the watchdog's input. Each later line adds to $groups, and its end runs `sweep`.
trap '' HUP INT TERM

find_tagged() {
  pids=
  for file in $(grep -lsE "^Max file locks +(none$groups)[0-9]{8} " /proc/[0-9]*/limits); do
    file=${file#/proc/}
    pids="$pids ${file%/limits}"
  done
  [ -n "$pids" ]
}

sweep() {
  find_tagged || return
  for signal in HUP TERM CONT; do kill -s $signal $pids; done
  # Time to clean up. After that, one may fork between the search and the signal.
  for pause in 0.5 0.05 0.05 0.1 0.3; do
    sleep $pause
    find_tagged || return
    kill -s KILL $pids
  done
}

trap sweep EXIT
