# shellcheck shell=bash
# What the scripts share. Source it.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

die() {
  echo "${0##*/}: $*" >&2
  exit 2
}

# usage prints the comment that opens the calling script.
usage() {
  sed -n '2,/^[^#]/s/^# \?//p' "$0" >&2
  exit 2
}

source_version() { sed -n 's/^const release = "\(.*\)"/\1/p' "$root/internal/version/version.go"; }

need_root() { ((EUID == 0)) || die "needs root"; }

# apt_install installs those of the Debian packages that are missing.
apt_install() {
  local package missing=()
  command -v apt-get >/dev/null || die "needs a Debian system, to install: $*"
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  apt-get update -qq >&2
  DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" >&2
}

# conda_install DIR PACKAGE... puts conda-forge's programs in DIR/bin, once.
conda_install() {
  local dir=$1
  shift
  [[ $(cat "$dir/.packages" 2>/dev/null) != "$*" ]] || return 0
  command -v micromamba >/dev/null || die "needs micromamba, to install: $*"
  rm -rf "$dir"
  micromamba create -q -y -p "$dir" --override-channels -c conda-forge "$@" >&2
  echo "$*" >"$dir/.packages"
}

# own_dir makes a folder, and refuses one that another user planted under the same name.
own_dir() {
  mkdir -p "$1"
  [[ -O $1 && ! -L $1 ]] || die "$1 belongs to another user"
}
