#!/bin/bash
#SBATCH --job-name=evoscope
#SBATCH --cpus-per-task=8
#SBATCH --mem-per-cpu=4G
#SBATCH --time=08:00:00
# A minute before the end, the workers save their runs and hand them back.
#SBATCH --signal=B:TERM@60

set -e
# Lines of NAME=value, as for systemd. They are read, not run, so that & and $ in a URL stay as they are.
while read -r line || [[ $line ]]; do
    if [[ ${line%$'\r'} =~ ^(export +)?([A-Za-z_][A-Za-z0-9_]*)=(.*)$ ]]; then
        name=${BASH_REMATCH[2]} value=${BASH_REMATCH[3]}
        [[ $value == \"*\" || $value == \'*\' ]] && value=${value:1:-1}
        export "$name=$value"
    fi
done < "$HOME/.evoscope.env"
: "${EVOSCOPE_DATABASE_URL:?is not set in ~/.evoscope.env, so these workers would serve an empty store}"
exec evoscope worker --processes "$SLURM_CPUS_PER_TASK"
