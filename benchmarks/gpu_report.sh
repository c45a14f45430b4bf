#!/usr/bin/env bash
# Runs every test and benchmark that needs a card: benchmarks/gpu_report.sh [REPORT [VIDEO]]
set -uo pipefail
report=$(realpath "${1:-gpu-report.md}")
video=${2:+$(realpath "$2")}
cd "$(dirname "$0")/.."
status=0
# The tests that need a card lie here. Others import peers that such a machine may lack.
tests=(tests/devices tests/features tests/image tests/jobs tests/models tests/proofs tests/review tests/gate)

section() {
    printf '\n## %s\n\n```text\n' "$1"
    "${@:2}" 2>&1 || status=1
    printf '```\n'
}

{
    echo "# bgcli on a card"
    section Card nvidia-smi
    section Set-up python3 -m bgcli doctor
    section Tests python3 -m pytest -q -m gpu "${tests[@]}"
    section Speed python3 -m bgcli bench --device cuda --quiet
    if [ -n "$video" ]; then
        section "Files, cores and kernels" python3 -m benchmarks.card "$video"
    fi
} >"$report"
echo "wrote $report"
exit $status
