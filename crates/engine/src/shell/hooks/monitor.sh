# shellcheck shell=sh disable=SC2086,SC2154,SC3013
# Runs beside a shell whose processes we cannot see, as behind ssh, and reports what Linux's /proc says
# of the job in front. It writes no file and ends with the shell. detect/report.rs reads the reports.
# It is given $shell, the shell's pid; $tag, which marks its reports; and $relays, their names.

trap '' INT QUIT TSTP TTIN TTOU
# The hooks send this as a command begins.
trap 'woke=1' URG
cd / && read -r self _ </proc/self/stat && sleep 0.01 || exit

# One write, so that it cannot land inside another program's.
say() {
  printf '\033]7332;%s;%s\007' "$tag" "$1" >/dev/tty || exit
}

stat() {
  read -r line <"/proc/$1/stat" || return
  name=${line#*\(}
  name=${name%\)*}
  case $name in *[!A-Za-z0-9._+-]*) name=${name%%[!A-Za-z0-9._+-]*} ;; esac
  set -- ${line##*\) }
  state=$1 parent=$2 group=$3 tty=$5 front=$6
}

# Changes whenever a thread of the job has run.
clocks() {
  now=
  for thread in $threads; do
    read -r line _ <"$thread/schedstat"
    now=$now$line
  done
}

# Adds the letter for what a thread waits on. Where ptrace is restricted, its arguments stay unknown.
thread_wait() {
  line='' first='' fourth='' fifth=''
  read -r line <"$thread/wchan"
  case $line in
    wait_woken | n_tty_read)
      read -r _ first _ <"$thread/syscall"
      if [ -z "$first" ]; then line=u; elif [ -c "/proc/$pid/fd/$((first))" ]; then line=t; else line=o; fi
      ;;
    *ep_poll* | *epoll*)
      read -r _ _ _ _ fourth _ <"$thread/syscall"
      case $fourth in *ffffffff) line=E ;; *) line=e ;; esac
      ;;
    *select*)
      # On stdin alone with no timeout, as readline waits.
      read -r _ first _ _ _ fifth _ <"$thread/syscall"
      if [ "$first $fifth" = '0x1 0x0' ] && [ -c "/proc/$pid/fd/0" ]; then line=t; else line=p; fi
      ;;
    *poll*) line=p ;;
    *nanosleep*) line=s ;;
    do_wait | *sigsuspend* | *pipe*) line=c ;;
    0 | '') if [ -r "$thread/environ" ]; then line=R; else line=h; fi ;;
    *) line=o ;;
  esac
  waits=$waits$line
}

# Adds the letters for what a process that may be reading has open.
open_files() {
  if [ -p "/proc/$pid/fd/0" ]; then files='<'; fi
  if [ -p "/proc/$pid/fd/1" ]; then files="$files>"; fi
  for line in "/proc/$pid/fd/1" "/proc/$pid/fd/2"; do
    if [ -f "$line" ] || [ -p "$line" ] || [ "$line" -ef /dev/null ]; then files=${files}f; fi
  done
  case $waits in *[eE]*)
    # shellcheck disable=SC2013
    for line in $(sed -n 's/^tfd: *\([0-9]*\) *events: *[0-9a-f]*[13579bdf] .*/\1/p;s/^inotify.*/i/p' "/proc/$pid/fdinfo/"* | uniq); do
      if [ $line = i ]; then files=${files}i; elif [ -c "/proc/$pid/fd/$line" ]; then files=${files}t
      elif [ -S "/proc/$pid/fd/$line" ]; then files=${files}n; fi
    done
    ;;
  *[pu]*)
    for line in "/proc/$pid/fd/"*; do if [ -S "$line" ]; then files=${files}n && break; fi; done
    if grep -qs ^inotify "/proc/$pid/fdinfo/"*; then files=${files}i; fi
    ;;
  esac
}

# Finds the processes that have the terminal as their input, though they are in another session.
find_strays() {
  strays=
  for thread in /proc/[0-9]*; do
    pid=${thread#/proc/}
    [ "$thread/fd/0" -ef "/proc/$shell/fd/0" ] && stat "$pid" && [ "$tty" = 0 ] && strays="$strays $pid"
  done
}

# Sets $job to R if it is on the CPU, to r for a relay, and otherwise to `pid,name,waits` for each process.
sample() {
  stat "$shell" && [ "$state" != Z ] || exit
  ours=$tty wanted=$front job='' threads='' busy='' members=' ' relay='' piped='' inner=''
  set -- "$shell"
  while [ $# -gt 0 ]; do
    pid=$1
    shift
    # A shell that is pid 1 adopts us.
    [ "$pid" != "$self" ] && stat "$pid" && [ "$state" != Z ] || continue
    waits='' is_member=''
    # A process of the job, or one that it started.
    case $members in *" $parent "*) is_member=1 ;; esac
    if [ "$is_member" ] || { [ "$group" = "$wanted" ] && [ "$pid" != "$shell" ]; }; then members="$members$pid "; fi
    if [ "$tty" != "$ours" ] && [ "$tty" != 0 ]; then
      [ "$is_member" ] || continue
      [ "$piped" ] && [ "${inner:=$tty}" = "$tty" ] || { job=r && return; }
      if [ "$state" = S ]; then waits=m; else waits=R; fi
      threads="$threads /proc/$pid"
    elif [ "$state" = T ] && [ "$is_member" ]; then
      waits=T
    elif [ "$group" = "$wanted" ]; then
      [ "$relay" ] && [ -p "/proc/$pid/fd/0" ] && [ "$parent" = "$relay" ] && piped=1
      case $relays in *" $name "*) relay=$parent ;; esac
      [ "$state" = S ] || waits=R
    fi
    for thread in "/proc/$pid/task/"*; do
      line=
      read -r line <"$thread/children"
      set -- "$@" $line
      [ "$group" = "$wanted" ] && [ "$waits" != T ] || continue
      threads="$threads $thread"
      thread_wait
    done
    case $waits in *R*) busy=1 ;; ?*) job="$job$pid,$name,$waits " ;; esac
  done
  for pid in $strays; do
    thread=/proc/$pid waits=''
    stat "$pid" && thread_wait
    case $waits in [tu]) job="$job$pid,$name,$waits " threads="$threads $thread" ;; esac
  done
  if [ "$relay" ] && [ -z "$inner" ]; then job=r
  elif [ "$busy" ] || [ -z "$job" ]; then job=R; elif [ ${#job} -gt 500 ]; then job=r; fi
}

# Reports the job with its files and the terminal's mode, unless it moves meanwhile.
describe() {
  clocks
  before=$now report='' was=$job mode=''
  for line in $(stty -a </dev/tty); do
    case $line in icanon) mode=${mode}c ;; echo) mode=${mode}e ;; isig) mode=${mode}s ;; esac
  done
  for entry in $job; do
    pid=${entry%%,*} waits=${entry##*,} files=''
    case $waits in m) read -r files _ <"/proc/$pid/schedstat" ;; *[tueEp]*) open_files ;; esac
    # O_ASYNC: a key brings it a signal.
    case $mode,$waits in c* | *,m | *,*[tu]*) ;; *) grep -qs '^flags:.*[2367][0-7]\{4\}$' "/proc/$pid/fdinfo/"* && files=${files}a ;; esac
    report="$report $entry,$files"
  done
  sample
  clocks
  [ "$job" = "$was" ] && [ "$now" = "$before" ] && [ ${#report} -lt 900 ] && say "$mode$report"
}

woke=1
while :; do
  if [ "$woke" ]; then
    woke='' said=R ticks=0 strays=''
    say R
    sleep 0.01
  fi
  sample
  now=
  # Only a report that the job may be waiting goes out of date when it runs.
  for entry in $job; do case ${entry##*,} in *[tueEphm]*) clocks && break ;; esac; done
  if [ "$job$now" != "$said" ]; then
    [ "$job" = "${said%"$clocked"}" ] || ticks=0
    seen=$job$now clocked=$now
    case $job in [Rr]) say $job && said=$seen ;; *) describe && said=$seen ;; esac
  fi
  ticks=$((ticks + 1))
  # It looks at every process, so it is done seldom, and only while nothing in the job reads.
  case $job in [Rr] | *,t\ *) ;; *) case $ticks in 5 | 25 | *00) [ "$wanted" = "$shell" ] || find_strays ;; esac ;; esac
  if [ $ticks -lt 20 ]; then
    sleep 0.02
  elif [ $ticks -lt 100 ] || { [ $ticks -lt 500 ] && [ "$wanted" != "$shell" ]; }; then
    sleep 0.05
  elif [ "$wanted" != "$shell" ] && [ "$job" != r ]; then
    sleep 0.2
  elif [ -z "$woke" ]; then
    # In the background, so that the signal ends the wait.
    sleep 1 &
    wait $!
  fi
done
