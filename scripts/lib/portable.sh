# shellcheck shell=bash disable=SC2154  # common.sh comes first
# What making the portable packages shares with checking them.

portable_glibc=2.28

# The compiler, glibc and the libraries. Those whose headers shape the code have about Debian 12's versions.
portable_libraries() {
  CONDA_OVERRIDE_GLIBC=$portable_glibc conda_environment portable gxx_impl_linux-64=12.4 \
    "sysroot_linux-64=$portable_glibc" fmt=9.1 spdlog=1.11 cpp-expected=1.1 yaml-cpp=0.8 libsqlite libpq=15 \
    openssl=3.5 zlib libhwloc libpmix=5
}

# Apart, since only its headers are used, and its own needs would hold the libraries to old versions.
portable_boost() { conda_environment portable-boost libboost-devel=1.82; }

portable_sysroot() { echo "$(portable_libraries)/x86_64-conda-linux-gnu/sysroot"; }

# check_portable TREE
check_portable() {
  /usr/bin/python3 "$root/scripts/lib/portability.py" "$1" "$(portable_sysroot)/lib64" "$root/" "$build" "$cache"
}
