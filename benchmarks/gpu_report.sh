#!/usr/bin/env bash
# Runs every test and benchmark that needs a card: benchmarks/gpu_report.sh [REPORT]
set -uo pipefail
report=$(realpath "${1:-gpu-report.md}")
cd "$(dirname "$0")/.."
status=0

section() {
    printf '\n## %s\n\n```text\n' "$1"
    "${@:2}" 2>&1 || status=1
    printf '```\n'
}

{
    echo "# bgcli on a card"
    section Card nvidia-smi
    section Set-up python3 -m bgcli doctor
    section Tests python3 -m pytest -q -m gpu
    section Speed python3 -m bgcli bench --device cuda --quiet
} >"$report"
echo "wrote $report"
exit $status
