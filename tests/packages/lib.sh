# shellcheck shell=bash
# What the checks of packages share. They need root, and install only into systems that vanish with them.

# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../scripts/lib/common.sh"

((EUID == 0)) || die "installing a package needs root, even in a private copy of the system"
need iproute2
PATH=$PATH:/usr/sbin

# All that those systems get of the checkout is in $share, which is their /mnt.
scratch=$(make_scratch)
trap 'rm -rf --one-file-system "$scratch"' EXIT
share=$scratch/share
install -d "$share" "$scratch/layers"
install -t "$share" scripts/lib/tour tests/packages/{life-cycle,systemctl}

# in_system DIR COMMAND...: runs it in a passing copy of the system in DIR, with processes and a network of its own.
in_system() {
  # shellcheck disable=SC2016
  unshare --mount --pid --fork --kill-child --net --uts bash -ec '
    ip link set lo up
    mount -t tmpfs -o mode=755 tmpfs "$1/layers" && cd "$1/layers" && mkdir -m 755 upper work system
    mount -t overlay -o "lowerdir=$4,upperdir=upper,workdir=work" overlay system && cd system
    mkdir -p proc sys dev run tmp mnt
    for hidden in "$2" "$3" /tmp; do [[ ! -d ./$hidden ]] || mount -t tmpfs tmpfs "./$hidden"; done
    mount -t tmpfs -o mode=755 tmpfs run
    mount -t proc proc proc && mount -t sysfs -o ro sysfs sys && mount --rbind /dev dev && mount --bind "$1/share" mnt
    chroot . /usr/bin/env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/tmp "${@:5}" </dev/null
    exit' - "$scratch" "$root" "$build" "$@"
}

# tour_in DIR PREFIX: the demo's jobs as an ordinary user, with the Gangway that is under PREFIX in that system.
tour_in() {
  in_system "$1" chroot --userspec=65534:65534 --groups= / env "PATH=$2/bin:/usr/bin:/bin" \
    /mnt/tour "$2/share/doc/gangway/examples" >"$scratch/tour.log" 2>&1 || {
    cat "$scratch/tour.log" >&2
    return 1
  }
  grep '^pi is about 3\.1' "$scratch/tour.log"
}
