#!/bin/bash
# A program on ringfold, under Slurm: sbatch --nodes=4 --ntasks-per-node=8 job.sbatch ./simulation input.dat
#SBATCH --time=10

# module load ringfold, or:
export PATH=${RINGFOLD_ROOT:-$HOME/.local}/bin:$PATH

export RINGFOLD_SUM=ordered # or exact: see "Choosing a rule" in the manual
export RINGFOLD_TIMEOUT=600 # a hang becomes an error that names the call and the rank

# Open MPI needs --mpi=pmix, and MPICH --mpi=pmi2, unless that is the site's default.
srun ringfold run --report -- "$@"
