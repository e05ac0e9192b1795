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

version() {
  cargo pkgid ringfold-cli | sed 's/.*[@#]//'
}

# use_python GROUP: enters a virtual environment that has one of pyproject.toml's groups of tools.
use_python() {
  local venv
  venv=$(target_directory)/python-$1
  python3 -c 'import ensurepip' 2>/dev/null || need python3-venv
  [[ -x $venv/bin/python ]] || python3 -m venv "$venv"
  PATH=$venv/bin:$PATH
  # Groups came with that version.
  python -m pip install --quiet --disable-pip-version-check 'pip>=25.1'
  python -m pip install --quiet --disable-pip-version-check --group "$1"
}

# need_old_system FILE...: dies if one would not load on glibc 2.28 and GCC 8's runtime, or not unwind with that.
need_old_system() {
  local file symbols limit newest
  for file; do
    symbols=$(objdump -T "$file")
    grep -q 'UND.*GCC_.*_Unwind_Resume' <<<"$symbols" || die "$file has an unwinder of its own"
    for limit in GLIBC_2.28 GCC_7.0.0; do
      newest=$(grep -o "${limit%_*}_[0-9.]*" <<<"$symbols" | sort -V | tail -n 1)
      sort -VC <<<"$newest"$'\n'$limit || die "$file needs $newest"
    done
  done
}

# Three ranks are the fewest that can add in a wrong order, even where there are fewer cores.
openmpi() {
  timeout 300 mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none -n 3 "$@" </dev/null
}
mpich() {
  timeout 300 mpirun.mpich -n 3 "$@" </dev/null
}

command -v cargo >/dev/null || die "cargo is not on the PATH; install Rust with rustup"
