"""Large modules of small affine kernels, no two alike."""

import random

MATRIX: str = "memref<{0}x{0}xf64>"
OPERATORS: list[str] = ["addf", "mulf", "subf", "addf"]


def statement(rng: random.Random, name: str, counters: list[str], matrix: str) -> list[str]:
    """The lines of `C[..] = C[..] op (A[..] op B[..] op ...)`."""

    def place(array: str, may_shift: bool) -> str:
        shifts = ["", "", " + 1"] if may_shift else [""]
        subscripts = ", ".join(counter + rng.choice(shifts) for counter in rng.sample(counters, 2))
        return f"%{array}[{subscripts}] : {matrix}"

    target = place("C", may_shift=False)
    sources = [place(rng.choice("AB"), may_shift=True) for _ in range(rng.randint(2, 3))] + [target]
    lines = [f"%{name}_0 = arith.mulf %alpha, %alpha : f64"]
    for index, source in enumerate(sources):
        lines.append(f"%{name}_in{index} = affine.load {source}")
        lines.append(f"%{name}_{index + 1} = arith.{rng.choice(OPERATORS)} %{name}_{index}, %{name}_in{index} : f64")
    return [*lines, f"affine.store %{name}_{len(sources)}, {target}"]


def kernel(rng: random.Random, number: int) -> str:
    matrix = MATRIX.format(rng.randrange(200, 2000))
    lines = [f"func.func @kernel{number}(%n: index, %alpha: f64, %A: {matrix}, %B: {matrix}, %C: {matrix}) {{"]
    for nest in range(rng.choice([2, 3, 3, 3, 3])):
        counters = ["%i", "%j", "%k"][: rng.randint(2, 3)]
        for depth, counter in enumerate(counters, 1):
            lines.append("  " * depth + f"affine.for {counter} = {rng.randint(0, 1)} to %n {{")
        lines += ["  " * (len(counters) + 1) + line for line in statement(rng, f"s{nest}", counters, matrix)]
        lines += ["  " * depth + "}" for depth in range(len(counters), 0, -1)]
    return "\n".join([*lines, "  return", "}", ""])


def module(kernels: int) -> str:
    rng = random.Random(0)
    return "".join(kernel(rng, number) for number in range(kernels))
