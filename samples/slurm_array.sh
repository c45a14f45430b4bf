#!/bin/sh
#SBATCH --array=1-8
#SBATCH --cpus-per-task=4
#SBATCH --mem=8G
# A batch as a job array: sbatch slurm_array.sh FOLDER_OR_LIST OUT_DIR
# After a time limit or a lost node, submit it again with the same range.
set -eu
exec bgcli batch --out-dir "$2" --config scan --events '{stem}.csv' \
    --shard "$SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT" -- "$1"
