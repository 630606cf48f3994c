# shellcheck shell=sh disable=SC2154
# The far end of a transfer: `upload`, `download` or `load`, with that function's arguments.
# $k is the key for its marks, and transfer.rs says what each means.
# It travels between single quotes, also in fish, so it has no such quote and no doubled backslash.

export LC_ALL=C
umask 077
temp="" modes="" open=$(printf "\033]7331;%s;copy;" "$k")
# The terminal, even if the shell has sent its output elsewhere. fish gives a script a pipe.
[ -t 0 ] || exec <>/dev/tty
exec 3>&0

say() { printf "%s%s\007" "$open" "$1" >&3; }
has() { command -v "$1" >/dev/null; }
# For a pipeline. With no fork, Ctrl+C cannot leave the reader behind.
first() { [ "$1" = 0 ] || exec head -c "$1"; }

tidy() {
  trap "" INT
  [ -z "$temp" ] || rm -f "$temp"
  [ -z "$modes" ] || stty "$modes" 2>/dev/null
}
trap "tidy; say stopped; exit 130" INT
trap "tidy; exit 143" HUP TERM PIPE QUIT

# Takes a cause, or an error message that ends in one. Data may be on its way, so it reads until Ctrl+C.
fail() {
  (
    say "failed;${1##*: }"
    [ -z "$modes" ] || exec cat >/dev/null
  )
  tidy
  exit 1
}

# Sets $lacks to a tool that is missing. BSD spells the option for decoding -D.
check_tools() {
  lacks="" decode=-d
  for tool in stty head tr base64 "$@"; do has "$tool" || lacks=$tool; done
  [ "$(echo eA== | base64 -d 2>/dev/null)" = x ] || decode=-D
}

# Ctrl+C still works, and nothing else is special.
take_terminal() {
  modes=$(stty -g) && stty -icanon -echo -iexten -ixon -istrip isig intr "^C" min 1 time 0
}

# The mark comes from inside, so that a Ctrl+C which answers it ends the reader.
receive() { { say ready; first "$1"; } | tr "\025" "\n" | base64 "$decode"; }

# Takes the escaped path, and the tools that are needed.
prepare() {
  file=$(printf %bx "$1") && file=${file%x}
  shift
  case $file in "~" | "~"/*) file=$HOME${file#?} ;; /*) ;; *) file=./$file ;; esac
  sum=sha256sum
  if has $sum; then :; elif has sha256; then sum=sha256; elif has shasum; then sum="shasum -a 256"; fi
  check_tools dd wc "${sum%% *}" "$@"
  [ -z "$lacks" ] || fail "There is no $lacks"
  [ ! -d "$file" ] || fail "Is a directory"
  [ ! -e "$file" ] || [ -f "$file" ] || fail "Not a regular file"
}

keep_old() { [ "$1" = true ] || { [ ! -e "$file" ] && [ ! -L "$file" ]; } || fail "File exists"; }

# PATH OVERWRITE LENGTH MODE SUM, where LENGTH is that of the encoded data.
upload() {
  prepare "$1" mktemp tee
  keep_old "$2"
  if [ -L "$file" ]; then file=$(readlink -f "$file") || fail "No such file or directory"; fi
  made=$(mktemp "${file%/*}/.terminal-mcp.XXXXXX" 2>&1) || fail "$made"
  temp=$made
  take_terminal || fail "There is no terminal"
  {
    receive "$3" | tee "$temp" |
      while count=$(dd bs=4096 count=64 2>/dev/null | wc -c) && [ "$count" -gt 0 ]; do say "got;$count"; done
  } 2>&1 | {
    while read -r line; do say "failed;${line##*: }"; done
    # It was killed, and could not tidy up.
    kill -0 $$ 2>/dev/null || rm -f "$temp"
  }
  case $($sum <"$temp") in "$5"*) ;; *) fail "Checksum mismatch" ;; esac
  # Some file systems have no modes.
  chmod "$4" "$temp" 2>/dev/null
  keep_old "$2"
  line=$(mv -f "$temp" "$file" 2>&1) || fail "$line"
  tidy
  say "done"
}

# PATH STEP WINDOW. After WINDOW steps of STEP bytes, each further one waits for a key.
download() {
  prepare "$1" stat fold sed
  mode=$(stat -L -c %a "$file" 2>/dev/null || stat -L -f %Lp "$file" 2>&1) || [ ! -e "$file" ] || fail "$mode"
  line=$({ dd count=1 <"$file"; } 2>&1 >/dev/null) || case $line in
    *"No such file"*) fail "No such file or directory" ;;
    *) fail "$line" ;;
  esac
  exec 4<"$file"
  # A log may grow meanwhile, so this much of it is sent and summed.
  size=$(($(wc -c <"$file")))
  # The files in /proc give a page at a time.
  whole=iflag=fullblock
  dd $whole </dev/null 2>/dev/null || whole=""
  take_terminal || fail "There is no terminal"
  # Each mark is one write, so that what a background job prints falls between two.
  # A dd that is just starting can miss Ctrl+C. The traps wait for it, or it would take the shell's next key.
  {
    trap exit INT
    {
      trap exit INT
      say "ready;$size;$mode"
      step=0
      while [ $((step * $2)) -lt "$size" ]; do
        [ "$step" -lt "$3" ] || dd bs=1 count=1 >/dev/null || exit
        # A short step is the last, also of a file that has shrunk.
        { line=$(dd ${whole:+"$whole"} bs="$2" count=1 2>&1 <&4 >&5); } 5>&1
        case $line in 1+0*) ;; *) exit ;; esac
        step=$((step + 1))
      done
    } | first "$size" | base64 | tr -d "\r\n" | fold -b -w 4000
    echo
  } 2>/dev/null | sed "s/^/${open}data;/" | tr "\n" "\007" | dd ibs=65536 obs=$((${#open} + 4006)) >&3 2>/dev/null
  line=$(first "$size" <"$file" | $sum)
  tidy
  say "done;${line%% *}"
}

# LENGTH. Prints a script that is too long to come as lines, unless lines are the only way.
load() {
  check_tools
  if [ -z "$lacks" ] && take_terminal; then
    receive "$1" || fail "Checksum mismatch"
    tidy
    say "done"
  else
    printf "\033]7331;%s;send\007" "$k" >&3
    while IFS= read -r line && [ "$line" != " :" ]; do
      case $line in " : "*) printf %b "${line#???}" ;; esac
    done
  fi
}

"$@"
