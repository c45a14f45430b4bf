"""What the compiled CUDA code shows without a card: python -m tests.proofs.cuda_code"""

import re
from collections import Counter

import bgcli
from bgcli.jobs.bench.footage import generate
from bgcli.jobs.bench.methods import WARM_UP
from bgcli.models import METHODS
from bgcli.models.base import BATCH
from tests.proofs.host_card import HostCard
from tests.proofs.test_kernels import compile_for_card


def main() -> None:
    frames = generate(128, 128, WARM_UP + BATCH)
    print("| method | launches for 8 frames | most registers | in |")
    for algo in METHODS:
        card = HostCard()
        model, on_card = bgcli.create(algo, device=card), card.upload(frames)
        model.apply_batch(on_card[:WARM_UP])
        before = sum(kernel.launches for kernel in card.raw_kernels)
        model.apply_batch(on_card[WARM_UP:])
        launches = sum(kernel.launches for kernel in card.raw_kernels) - before
        registers: Counter[str] = Counter()
        for kernel in card.raw_kernels:
            used = re.findall(r"Used (\d+) registers", compile_for_card(kernel)[1])
            registers |= Counter({kernel.name.removeprefix("run_"): int(used[0])})
        name, most = registers.most_common(1)[0]
        print(f"| {algo} | {launches} | {most} | `{name}` |", flush=True)


if __name__ == "__main__":
    main()
