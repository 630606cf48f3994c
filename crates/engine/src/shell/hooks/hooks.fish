# fish 3 and 4. marks.rs says what each mark means.

# What the trigger evaluates: at top level, so that variables last.
set -g __tm '__tmcp_take; eval $__tmcp_text; __tmcp_check_shell; __tmcp_end'

function __tmcp_mark
    builtin printf '\e]7331;%s;%s\a' $__tmcp_key $argv[1]
end

# common.sh says why the key is checked.
function __tmcp_take
    set -g __tmcp_next ''
    if test $__tmcp_near = 1
        test -r $__tmcp_folder/command; and __tmcp_mark fetch; and source $__tmcp_folder/command
    else
        # Not through `source`, inside whose pipeline a loader would not get the terminal.
        eval (/bin/sh -c $__tmcp_reader $__tmcp_key | string collect)
    end
    set -g __tmcp_running
    set -l ours (string replace -r '[0-9]+$' '*' -- $__tmcp_key)
    if test "$__tmcp_next" = $__tmcp_key; or not string match -q -- $ours "$__tmcp_next"
        set -g __tmcp_text ''
        __tmcp_mark skip
        return 0
    end
    if not __tmcp_find_dir
        set -g __tmcp_text ''
        __tmcp_mark lost
        return 0
    end
    set -g __tmcp_key $__tmcp_next
    # eval resets pipestatus as it returns.
    test $__tmcp_piped = 1; and set -g __tmcp_text $__tmcp_text\n'__tmcp_pipes $pipestatus'
    test -n "$__tmcp_monitor"; and __tmcp_wake_monitor
    __tmcp_mark begin
    return $__tmcp_status
end

# common.sh says what these two do. fish 3 has no `test -ef`.
function __tmcp_find_dir
    if test -e /proc/self/cwd
        set -l places (builtin realpath /proc/self/cwd 2>/dev/null) (builtin realpath $PWD 2>/dev/null)
        test "$places[1]" = "$places[2]"; and test -d $PWD; and return
    else if test . -ef $PWD 2>/dev/null
        return
    end
    test -d $PWD; and builtin cd $PWD 2>/dev/null; and return
    test $__tmcp_leaves = 1; or test "$__tmcp_lost" = $PWD; or not __tmcp_is_lost
end

function __tmcp_is_lost
    set -l real (/usr/bin/env pwd -P 2>/dev/null)
    test "$real" != $PWD; and set -g __tmcp_lost $PWD
end

function __tmcp_check_shell
    set -l code $status
    test -d $PWD; and set -g __tmcp_lost ''; or not __tmcp_is_lost; or __tmcp_mark 'amiss;dir'
    command -q env; and set -g __tmcp_path "$PATH"; or __tmcp_mark 'amiss;path'
    return $code
end

function __tmcp_wake_monitor
    test -e /proc/$__tmcp_monitor; or return
    builtin printf '\e]7332;%s;w\a' $__tmcp_tag
    /bin/sh -c 'kill -s URG $0' $__tmcp_monitor 2>/dev/null
end

function __tmcp_pipes
    set -l code $status
    set -q argv[2]; and __tmcp_mark "pipes;$argv"
    return $code
end

function __tmcp_end
    set -l code $status
    set -g __tmcp_text ''
    set -e __tmcp_running
    test -n "$__tmcp_report_key"; and __tmcp_report
    if string match -qr '[[:cntrl:]]' -- "$PWD"
        __tmcp_mark "end;$code;hex "(builtin printf %.1000s "$PWD" | command od -An -v -tx1 | string join '')
    else
        __tmcp_mark "end;$code;$PWD"
    end
    return $code
end

# Ends typed commands, and ours when Ctrl+C has skipped the rest of __tm. It is also called on the
# way out of the shell, which must not pass for a return to the prompt.
function __tmcp_postexec --on-event fish_postexec
    __tmcp_pipes $pipestatus
    set -l code $status
    set -q __tmcp_running; and test $code != 130; and return
    string match -qr '^\s*exit\b' -- "$argv"; and return
    __tmcp_return $code
    __tmcp_end
end

function __tmcp_return
    return $argv
end

function __tmcp_preexec --on-event fish_preexec
    # A prompt handler that runs after ours may have loaded secrets, as direnv's does.
    test -n "$__tmcp_report_key"; and __tmcp_report
    __tmcp_mark typed
end

# Wraps the prompts again whenever a command has replaced them. An empty line gets here with no
# other event.
function __tmcp_arm --on-event fish_prompt
    __tmcp_end
    # The handlers from the user's files have run. What fish prints from here on is no output.
    __tmcp_mark "prompt;$status"
    if test $__tmcp_private = 1; and test -n "$fish_history"
        set -gx fish_history ''
    end
    __tmcp_wrap fish_prompt
    __tmcp_wrap fish_right_prompt
end

function __tmcp_wrap -a name
    functions -q $name; or return
    functions $name | string match -q '*__tmcp_draw*'; and return
    functions -e __tmcp_their_$name
    functions -c $name __tmcp_their_$name
    function $name -V name
        __tmcp_draw __tmcp_their_$name $argv
    end
end

# fish drops a prompt's last newline, which it cannot do once a mark follows it.
function __tmcp_draw
    set -l lines ($argv)
    __tmcp_mark 'prompt;0'
    builtin printf %s (string join \n -- $lines | string collect)
    __tmcp_mark ready
end

set -g __tmcp_near 0
set -g __tmcp_path "$PATH"
test $__tmcp_direct = 1; and test -r $__tmcp_folder/command; and set __tmcp_near 1
if test $__tmcp_private = 1; and test -w $__tmcp_folder/command
    # For a nested bash or zsh.
    set -gx HISTFILE $__tmcp_folder/history
end
test $__tmcp_near = 1; and test -r $__tmcp_folder/variables.fish; and source $__tmcp_folder/variables.fish
if test -n "$__tmcp_monitor"; and test -r /proc/$fish_pid/task/$fish_pid/children
    set -g __tmcp_monitor (env code=$__tmcp_monitor shell=$fish_pid tag=$__tmcp_tag /bin/sh -c \
        '(eval "$code") </dev/null >/dev/null 2>&1 & echo $!' terminal-mcp-monitor)
else
    set -g __tmcp_monitor ''
end
test $__tmcp_nested = 1; and __tmcp_mark "login;$SSH_CONNECTION;$USER@$hostname"
__tmcp_mark "hello;1;$__tmcp_near"
