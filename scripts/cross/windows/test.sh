#!/usr/bin/env bash
# `npm run test:windows [-- NODE_ARGUMENTS...]`: runs __test__/platform on the Windows addon, with Windows
# builds of Node, PowerShell and bash, under Wine. Wine is unpacked and not installed, and runs in namespaces
# of its own, so it reaches no network and leaves no process.
# shellcheck source-path=SCRIPTDIR
. "$(dirname "$0")/../tools.sh"
toolchain
debian bubblewrap

# wine PREFIX ARGUMENT...: inside, /windows has the Windows programs and /package what is tested.
wine() {
  bwrap --unshare-net --unshare-pid --die-with-parent --bind "$tools/wine" / --proc /proc --ro-bind /sys /sys --dev /dev \
    --tmpfs /tmp --bind "$1" /prefix --ro-bind "$tools/windows" /windows --bind "$package" /package --chdir /package \
    --ro-bind "$(modules)" /package/node_modules \
    --clearenv --setenv HOME /root --setenv USER root --setenv PATH /usr/lib/wine:/usr/bin --setenv LANG C.UTF-8 \
    --setenv XDG_RUNTIME_DIR /tmp --setenv WINEPREFIX /prefix --setenv WINEDEBUG "${WINEDEBUG:--all}" \
    --setenv WINEDLLOVERRIDES "${overrides:-mshtml=}" --setenv WINEPATH 'Z:\package\shells;Z:\windows' --setenv TERMINAL_MCP_TEST_WITHOUT powershell,fork \
    /bin/bash -c "${@:2}" </dev/null
}

make_prefix() {
  # Debian's package links to this from a script that unpacking does not run.
  local zlib=$tools/wine/usr/x86_64-w64-mingw32/lib/zlib1.dll
  cp "$zlib" "$tools/wine/usr/lib/x86_64-linux-gnu/wine/x86_64-windows/"
  mkdir "$1"
  # Its last step fails, for want of that library in the folders that it has just made.
  overrides='mscoree,mshtml=' wine "$1" 'wine64 wineboot --init; wineserver64 --wait'
  cp "$zlib" "$1/drive_c/windows/system32/"
}

# compile SOURCE OUTPUT PROGRAM LINKER_ARGUMENT...
compile() {
  python -m ziglang cc -target x86_64-windows-gnu -O1 -g0 -fno-stack-protector "-DPROGRAM=L\"$3\"" -c "$here/windows/$1" -o "$package/last.obj"
  "$tools/windows-libraries/link" "/out:$2" "$package/last.obj" kernel32.lib "${@:4}"
}

# launcher FILE PROGRAM
launcher() {
  mkdir -p "${1%/*}"
  compile launcher.c "$1" "$2" /entry:start /subsystem:console
}

[[ ${SKIP_BUILD-} ]] || "$here/windows/build.sh"
once wine unpack trixie amd64 wine,wine64,bash,dash,coreutils,sed,grep,libc-bin,base-files
once windows conda win-64 nodejs=22.22.2 powershell=7.5.4 m2-bash=5.2.037.2
package=$CARGO_TARGET_DIR/windows-package
stage "$package" "$CARGO_TARGET_DIR/x86_64-pc-windows-msvc/debug/terminal_mcp.dll"
once wine-prefix make_prefix

node -e 'require("./scripts/lib/conpty.js").fetchConpty(process.argv[1])' "$tools/conpty"
cp -r "$tools/conpty" "$package/npm"
compile conpty.c "$package/npm/conpty/conpty.dll" '' /dll /noentry
launcher "$package/shells/pwsh.exe" Z:/windows/powershell/pwsh.exe
launcher "$package/shells/cmd.exe" C:/windows/system32/cmd.exe
# As on a real machine, Git's bash is not on PATH, and the bash that is would start WSL.
launcher "$tools/wine-prefix/drive_c/Program Files/Git/bin/bash.exe" Z:/windows/Library/usr/bin/bash.exe
launcher "$tools/wine-prefix/drive_c/windows/system32/bash.exe" C:/no/wsl.exe

(($#)) || set -- --test --test-reporter=spec --test-concurrency=1 '__test__/platform/*.test.mjs'
# Node for Windows cannot write to a Unix pipe, so its output goes through a file.
# shellcheck disable=SC2016
wine "$tools/wine-prefix" '
  : >/tmp/output
  wine64 /windows/node.exe "$@" >>/tmp/output 2>&1 &
  tail --follow --lines=+1 --pid=$! /tmp/output
  wait $!' node "$@"
