# variables.sh says what this is for. variables.rs puts __tmcp_report_key, __tmcp_secret_names and
# __tmcp_dropped_names before it.

function __tmcp_report
    set -l names (set -n | string match -r -- $__tmcp_secret_names)
    test "$$names" = "$__tmcp_values"; and return
    set -g __tmcp_values "$$names"
    for name in $names
        for part in (string split \n -- "$$name" | string join '' | string replace -ar '[[:cntrl:]]' '' | string match -ar '.{1,1000}')
            builtin printf '\e]7331;%s;%s;%s\a' $__tmcp_report_key $name $part
        end
    end
end

test -n "$__tmcp_report_key"; and __tmcp_report
for __tmcp_name in (set -gn | string match -r -- $__tmcp_dropped_names)
    set -eg $__tmcp_name
end
