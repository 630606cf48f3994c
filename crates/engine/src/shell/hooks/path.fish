# On macOS a login fish puts the system's folders first. Those that it overtook go back in front of them.
begin
    set -l mended
    for folder in $PATH
        if string match -qr '^/usr(/local)?/bin$' -- $folder
            for own in (string split -n : -- $__tmcp_front)
                contains -- $own $PATH; and not contains -- $own $mended; and set -a mended $own
            end
        end
        contains -- $folder $mended; or set -a mended $folder
    end
    set -gx PATH $mended
end
