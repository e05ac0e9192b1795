# shellcheck shell=bash
# What the scripts share. Source it from the root of the repository.

die() {
  echo "$0: $*" >&2
  exit 2
}

step() {
  printf '\n== %s (%d s in)\n' "$*" "$SECONDS"
}

# Installs those of the Debian or Ubuntu packages given that are missing.
need() {
  if ! command -v apt-get >/dev/null; then
    echo "$0: there is no apt-get here, so assuming that you have the likes of: $*" >&2
    return
  fi
  local package missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  for package; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  step "Installing ${missing[*]}"
  if ((EUID)); then
    command -v sudo >/dev/null || die "there is no sudo; as root, run: apt-get install ${missing[*]}"
    apt=(sudo "${apt[@]}")
  fi
  "${apt[@]}" update
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
}

# What it takes to build every feature: rsmpi wants libclang and an MPI compiler.
need_toolchain() {
  need build-essential pkg-config libclang-dev libopenmpi-dev "$@"
  export MPICC=${MPICC:-mpicc.openmpi}
}

# Where cargo puts what it builds, which the user may have configured.
target_directory() {
  cargo metadata --no-deps --format-version 1 | sed 's/.*"target_directory":"\([^"]*\)".*/\1/'
}

# Three ranks are the fewest that can add in a wrong order, even where there are fewer cores.
openmpi() {
  timeout 300 mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none -n 3 "$@" </dev/null
}
mpich() {
  timeout 300 mpirun.mpich -n 3 "$@" </dev/null
}

command -v cargo >/dev/null || die "cargo is not on the PATH; install Rust with rustup"
