#!/bin/bash
#SBATCH --job-name=evoscope
#SBATCH --cpus-per-task=8
#SBATCH --mem-per-cpu=4G
#SBATCH --time=08:00:00
# A minute before the end, the workers save their runs and hand them back.
#SBATCH --signal=B:TERM@60

set -ae
source "$HOME/.evoscope.env"
exec evoscope worker --processes "$SLURM_CPUS_PER_TASK"
