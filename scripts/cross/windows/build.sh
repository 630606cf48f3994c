#!/usr/bin/env bash
# Builds the Windows addon on Linux, with MinGW's import libraries in place of Microsoft's SDK.
# shellcheck source-path=SCRIPTDIR
. "$(dirname "${BASH_SOURCE[0]}")/../tools.sh"
toolchain
lld=$tools/rust/lib/rustlib/x86_64-unknown-linux-gnu/bin/rust-lld

# import_library FILE DLL FUNCTION...
import_library() {
  printf '%s\n' "LIBRARY $2" EXPORTS "${@:3}" >"$1.def"
  "$lld" -flavor link /lib /machine:x64 "/def:$1.def" "/out:$1"
}

# make_libraries CHECKSUM FOLDER: the checksum of the sources makes `once` run it again when they change.
make_libraries() (
  mkdir "$2" && cd "$2"
  for library in "$tools"/mingw/usr/x86_64-w64-mingw32/lib/lib*.a; do
    name=${library##*/lib}
    ln -s "$library" "${name%.a}.lib"
  done
  rm -f {msvcrt,ucrtbase,vcruntime140}.lib
  import_library vcruntime140.lib vcruntime140.dll __CxxFrameHandler3 _CxxThrowException mem{chr,cmp,cpy,move,set}
  import_library chkstk.lib ntdll.dll __chkstk
  import_library ucrtbase.lib ucrtbase.dll strlen wcslen hypot {_hypot,ceil,cos,exp2,floor,fmod,log,pow,round,sin,tan,trunc}{,f}
  python -m ziglang cc -target x86_64-windows-msvc -fno-sanitize=all -fno-stack-protector -g0 -O0 -c "$here/windows/crt.c" -o crt.obj
  "$lld" -flavor link /lib /out:libcmt.lib crt.obj
  "$lld" -flavor link /lib /out:legacy_stdio_definitions.lib /llvmlibempty
  printf '#!/bin/sh\nexec "%s" -flavor link "$@" "/libpath:%s" vcruntime140.lib ucrtbase.lib chkstk.lib\n' "$lld" "$2" >./link
  chmod +x link
)

once mingw unpack bookworm amd64 mingw-w64-x86-64-dev
once windows-libraries make_libraries "$(cat "$here"/windows/{crt.c,build.sh} | cksum)"
CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_LINKER=$tools/windows-libraries/link RUSTFLAGS='-D warnings -C target-feature=+crt-static' \
  cargo build --locked --target x86_64-pc-windows-msvc
