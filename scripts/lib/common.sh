# shellcheck shell=bash disable=SC2034  # the scripts that source this use its variables
# What the scripts share. Sourcing it moves to the repository's root.
set -euo pipefail

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
cd "$root"
build=$(realpath -m "${GANGWAY_BUILD_DIR:-build}")
cache=${XDG_CACHE_HOME:-${HOME:-$build}/.cache}/gangway

# Paths are then hashed from the root, so a second clone reuses the first one's objects.
export CCACHE_BASEDIR=$root
# A caller's own settings would change what the commands print and where jobs go.
while read -r name; do unset "$name"; done < <(
  compgen -e | grep -E '^(SLURMD?|SBATCH|SRUN|SALLOC|SQUEUE|SINFO|SACCT|SCANCEL|SCONTROL)_'
)

say() { printf '\n== %s\n' "$*" >&2; }

die() {
  printf '%s: %s\n' "${0##*/}" "$*" >&2
  exit 1
}

# Prints the comment that opens the script.
usage() { sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$root/scripts/${0##*/}"; }

# no_arguments "$@"
no_arguments() {
  (($#)) || return 0
  [[ $1 == -h || $1 == --help ]] || die "'$1' is not an option; see --help"
  usage
  exit 0
}

apt_get() {
  local as_root=()
  ((EUID == 0)) || as_root=(sudo -n)
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600 "$@" </dev/null
}

# need PACKAGE...: installs those of Debian's packages that are missing.
need() {
  command -v dpkg-query >/dev/null ||
    die "this script installs Debian's packages; on other systems see docs/development.md"
  local package output missing=()
  for package; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    sudo -n true 2>/dev/null || die "packages are missing; run this, or ask an administrator to, and try again:
  sudo apt-get update && sudo apt-get install -y --no-install-recommends ${missing[*]}"
  fi
  say "Installing ${missing[*]}"
  # One unreachable source need not be the one that has our packages.
  apt_get update >&2 || true
  output=$(apt_get install -y --no-install-recommends "${missing[@]}" 2>&1) ||
    die "apt-get could not install them:"$'\n'"$(tail -n 20 <<<"$output")"
}

# need_unpacked PACKAGE...: for Debian's packages that would start a service if they were installed. Their files go
# under $cache/debian, where tests/unpacked.py finds them, and only the libraries that they use are installed.
need_unpacked() {
  local package download libraries unpacked=$cache/debian
  for package; do
    if [[ ! -e $unpacked/.$package ]]; then
      say "Unpacking $package into $unpacked"
      mkdir -p "$unpacked"
      download=$(mktemp -d)
      env -C "$download" apt-get -qq download "$package" 2>/dev/null || {
        apt_get update >&2 || true
        env -C "$download" apt-get -qq download "$package"
      } || die "apt-get could not download $package"
      dpkg-deb --extract "$download"/*.deb "$unpacked"
      dpkg-deb --field "$download"/*.deb Depends >"$unpacked/.$package"
      rm -r "$download"
    fi
    mapfile -t libraries < <(grep -oP '(^|, )\Klib[^ ,:]+' "$unpacked/.$package")
    need "${libraries[@]}"
  done
}

# Installing munge and Slurm would start them as system services, unless the machine's policy forbids that.
need_slurm() {
  local policy=0
  [[ ! -x /usr/sbin/slurmctld || ! -x /usr/sbin/slurmd ]] || return 0
  /usr/sbin/policy-rc.d munge start 2>/dev/null || policy=$?
  ((policy == 101)) || die "installing Slurm starts system services, so it is left to you:
  sudo apt-get install --no-install-recommends slurm-wlm munge"
  need slurm-wlm munge
}

# conda_environment NAME PACKAGE...: prints the path of an environment with these packages of conda-forge's.
conda_environment() {
  local prefix
  prefix=$cache/$1-$(cksum <<<"${*:2}" | cut -d' ' -f1)
  if [[ ! -e $prefix/complete ]]; then
    command -v micromamba >/dev/null || die "Debian 12 has no $1; install micromamba, which can fetch it"
    say "Installing ${*:2}"
    rm -rf "$prefix"
    micromamba create -qy -p "$prefix" --override-channels -c conda-forge "${@:2}" >&2 ||
      die "micromamba could not install ${*:2}"
    touch "$prefix/complete"
  fi
  echo "$prefix"
}

build_packages=(g++ cmake ninja-build ccache mold libboost1.81-dev libboost-json1.81-dev libprotozero-dev
  libsqlite3-dev libfmt-dev libspdlog-dev libexpected-dev libyaml-cpp-dev libssl-dev zlib1g-dev libhwloc-dev
  libpmix-dev libpq-dev libpam0g-dev)
test_packages=(libgtest-dev libgmock-dev python3-pytest python3-jsonschema sqlite3 postgresql procps git
  iproute2 nftables openssl curl groff-base tzdata fuse3 fuse-overlayfs openssh-client xvfb xauth x11-utils)
unpacked_packages=(slapd nslcd libnss-ldapd openssh-server openssh-sftp-server)

# A Node.js that is already on PATH is kept, since Debian's npm conflicts with some other builds of it.
need_node() {
  hash node npm 2>/dev/null || need nodejs npm ca-certificates
  node -e 'const [major, minor] = process.versions.node.split("."); process.exit(+(major * 100 + +minor < 1818))' ||
    die "$(command -v node) is $(node --version), and the dashboard needs 18.18 or later; take it off PATH, or upgrade it"
}

# The dashboard's linters and its browser's driver. The build installs what it needs for itself.
need_web_tools() {
  need_node
  [[ web/package-lock.json -nt web/node_modules/.package-lock.json ]] || return 0
  say "Installing the dashboard's tools"
  (cd web && npm ci --include=dev --prefer-offline --loglevel=error >&2) || die "npm could not install them"
}

need_browser() {
  hash chromium 2>/dev/null || need chromium fonts-dejavu-core
  need_web_tools
}

# configure [CMAKE-OPTION...]
configure() {
  need "${build_packages[@]}"
  need_node
  cmake -S . -B "$build" -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE="${GANGWAY_BUILD_TYPE:-Release}" \
    "$@" >/dev/null
}

# compile TARGET...: one compiler for each core, since more only compete for memory.
compile() {
  say "Building in ${build#"$root"/}"
  cmake --build "$build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "$@" >&2
}

# A folder that other users may enter, since as root jobs run as whoever submits them.
make_scratch() {
  local folder
  folder=$(mktemp -d --tmpdir "gangway-${0##*/}.XXXXXX")
  chmod 755 "$folder"
  realpath "$folder"
}

# with_cluster UP-OPTION... -- COMMAND...: runs the command against a new cluster, and removes the cluster.
with_cluster() (
  local options=() exports
  while [[ $1 != -- ]]; do options+=("$1") && shift; done
  scratch=$(make_scratch) || exit
  trap '[[ ! -d $scratch/cluster/run ]] || "$build/bin/gangway" down "$scratch/cluster"; rm -rf "$scratch"' EXIT
  exports=$("$build/bin/gangway" up "$scratch/cluster" "${options[@]}") || exit
  eval "$exports"
  "${@:2}" || {
    tail -n 20 "$scratch"/cluster/log/*.log >&2
    exit 1
  }
)

# check NAME COMMAND...: a failure is kept for `conclude`, so that one run shows them all.
failed=()
check() {
  say "$1"
  local started=$SECONDS
  "${@:2}" || failed+=("$1")
  echo "($1: $((SECONDS - started)) s)" >&2
}

conclude() {
  ((${#failed[@]} == 0)) || die "failed: $(printf '%s; ' "${failed[@]}" | sed 's/; $//')"
  say "${0##*/}: all passed"
}
