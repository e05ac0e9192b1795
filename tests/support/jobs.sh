# shellcheck shell=bash
# Runs MPI jobs under the drop-in, and counts passes and failures. Source it with the library's
# path: it moves to a temporary directory, where jobs expect the file of build_witness.

library=$(realpath "$1") support=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
work=$(mktemp -d) && cd "$work" || exit 2
trap 'rm -rf "$work"' EXIT
# LD_PRELOAD cannot hold a path with a space or a colon.
ln -s "$library" libringfold_mpi.so
drop_in=$work/libringfold_mpi.so

unset "${!RINGFOLD_@}"
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_osc=^ucx OMPI_MCA_mpi_yield_when_idle=1
export OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_hwloc_base_binding_policy=none
export PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
export PRTE_MCA_hwloc_default_binding_policy=none

# The name in reports, the launcher, and the seconds that a job may take.
mpi=MPI mpirun=${MPIRUN:-mpirun} limit=${LIMIT:-120}
passed=0 failed=0 pending=()

build_witness() { cc -shared -fPIC "$support/witness.c" -o witness.so -ldl; }

# expect NAME COMMAND...: counts a pass or a failure, and shows the output of a failure.
expect() {
  local name=$1
  shift
  : >out && : >err
  if "$@" >log 2>&1; then
    passed=$((passed + 1))
    echo "ok      $mpi: $name"
  else
    failed=$((failed + 1))
    echo "FAILED  $mpi: $name"
    tail -q -n 25 log out err | sed 's/^/        /'
    return 1
  fi
}

# summarise: prints the counts, and fails if any test did.
summarise() {
  echo "$passed passed, $failed failed"
  ((failed == 0))
}

# job RANKS [SETTING=VALUE...] PROGRAM [ARGUMENT...]: its output goes to the files out and err.
job() {
  timeout -k 5 "$limit" "$mpirun" -n "$1" env LD_PRELOAD="$drop_in:$work/witness.so" "${@:2}" \
    </dev/null >out 2>err
}

# says TEXT...: whether the last job's stderr has each text.
says() {
  local text
  for text; do grep -qF -- "$text" err || { echo "missing from stderr: $text" && return 1; }; done
}

# lists CALLS OUTCOME FUNCTION...: whether the last job's report has so many calls of each, over all ranks.
lists() {
  local function
  for function in "${@:3}"; do
    grep -E "^ringfold: $function +$1 +[0-9]+( +[0-9.]+){2}  " err | grep -qF "  $2" ||
      { echo "missing from the report: $function, $1 $2" && return 1; }
  done
}

suite() { job "$@" && grep -q '^ok' out; }

# is_orderly STATUS: whether a job with that status both started and ended by itself.
is_orderly() { [[ $1 != @(12[4-7]|137) ]]; }

# fails JOB...: the job ends by itself, with an error.
fails() {
  job "$@"
  local status=$?
  ((status != 0)) && is_orderly $status
}

# dies TEXT JOB...: the job fails, with an error that has the text.
dies() { fails "${@:2}" && says "$1"; }

# meanwhile NAME COMMAND...: as expect, in the background and in a directory of its own.
meanwhile() {
  local place
  place=$(mktemp -d "$work/XXXXXX")
  (cd "$place" && expect "$@" >verdict) &
  pending+=("$! $place")
}

# settle: waits for those, and counts them.
settle() {
  local entry
  for entry in "${pending[@]}"; do
    if wait "${entry%% *}"; then passed=$((passed + 1)); else failed=$((failed + 1)); fi
    cat "${entry#* }/verdict"
  done
  pending=()
}
