#!/usr/bin/env bash
# `npm run test:image [-- BUILD_ARGUMENT...]`: builds deploy/Dockerfile with podman, and drives a container of it.
# No registry is needed: the three base images are stand-ins, made of Debian, conda-forge's Node and this
# machine's Rust.
# shellcheck source-path=SCRIPTDIR
. "$(dirname "$0")/tools.sh"
debian mmdebstrap debian-archive-keyring podman runc slirp4netns
modules >/dev/null

# These settings need little of the machine, and keep the images apart from the user's.
export CONTAINERS_CONF=$tools/containers.conf
cat >"$CONTAINERS_CONF" <<'END'
[containers]
default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
netns = "slirp4netns"
[engine]
cgroup_manager = "cgroupfs"
events_logger = "none"
runtime = "runc"
END
podman=(podman --root "$tools/containers" --runroot "$tools/containers-run")

# import IMAGE TAR_ARGUMENT...
import() {
  tar --create "${@:2}" | "${podman[@]}" import --quiet --change "ENV PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin" \
    - "docker.io/library/$1"
}

# node_image IMAGE PACKAGES FOLDER
node_image() {
  mmdebstrap --quiet --variant=minbase --include="$2" bookworm "$3"
  cp -a "$tools/node/." "$3/usr/local"
  chroot "$3" useradd --uid 1000 --create-home node
  import "$1" --directory "$3" .
  rm -rf "$3"
}

# rust_image IMAGE CHECKSUM FOLDER: it has the crates too, so the build fetches none.
rust_image() {
  local cargo=$3/usr/local/cargo
  mkdir -p "$cargo/bin" "$3/usr/local/rustup"
  cp -a "$(rustc --print sysroot)"/{bin,lib} "$cargo"
  cargo vendor --quiet --locked "$cargo/vendor"
  printf '[source]\ncrates-io.replace-with = "vendor"\nvendor.directory = "/usr/local/cargo/vendor"\n[build]\nrustc = "/usr/local/cargo/bin/rustc"\n' \
    >"$cargo/config.toml"
  import "$1" --directory "$3" .
  rm -rf "$3"
}

mapfile -t images < <(awk '$1 == "FROM" { print $2 }' deploy/Dockerfile)
once node conda linux-64 nodejs=22
once image-rust rust_image "${images[0]}" "$(cksum <Cargo.lock)"
once image-build node_image "${images[1]}" gcc,libc6-dev
once image-slim node_image "${images[2]}" tzdata

[[ ${SKIP_BUILD-} ]] || "${podman[@]}" build --pull=never --format docker --network host --layers --file deploy/Dockerfile \
  --tag terminal-mcp "$@" .
node __test__/cross/image.mjs "${podman[@]}"
