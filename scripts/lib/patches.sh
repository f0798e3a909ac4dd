# shellcheck shell=bash
# What the scripts share that break the product on purpose, to see a test fail. Source it after common.sh.

# Moves to a configured copy of the working tree, which is removed at exit.
# shellcheck disable=SC2034  # common.sh uses `build`, and ccache the other
enter_scratch_copy() {
  need git libgtest-dev libgmock-dev
  scratch=$(make_scratch)
  trap 'rm -rf "$scratch"' EXIT
  git ls-files -z --cached --others --exclude-standard | tar -c --null -T - --ignore-failed-read | tar -x -C "$scratch"
  cd "$scratch" || exit
  build=$scratch/build CCACHE_BASEDIR=$scratch
  configure -DGANGWAY_TESTS=ON -DGANGWAY_DASHBOARD=OFF
}

# patch_field PATCH LABEL: prints the rest of the patch's line that begins with "LABEL: ".
patch_field() {
  sed -n "s/^$2: //p" "$1" | grep . || die "$1 has no line that begins with '$2: '"
}

# with_patch PATCH COMMAND...
with_patch() {
  local status=0
  git apply "$1" || return
  "${@:2}" || status=$?
  git apply --reverse "$1" || die "cannot take $1 back"
  return $status
}
