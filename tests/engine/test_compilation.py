import subprocess
import sys

SCRIPT = """
import sys
import numba.extending
from evoscope_engine import DYNAMIC_BENCHMARK_GP, AlpsGP, Population, Problem, Search, StandardGP, warm_up

def compiled():
    modules = [module for name, module in sys.modules.items() if name.startswith("evoscope_engine.kernels.")]
    kernels = {f for module in modules for f in vars(module).values() if numba.extending.is_jitted(f)}
    return {kernel: len(kernel.signatures) for kernel in kernels if kernel.targetoptions.get("nogil")}

assert not any(compiled().values()), "importing compiles nothing"
warm_up()
warm = compiled()
problem = Problem.builtin("poly10")
for algorithm in (StandardGP(), AlpsGP(age_gap=1), DYNAMIC_BENCHMARK_GP):
    first = Search(problem, algorithm, 1)
    first.step()
    search = Search.resume(problem, algorithm, first.checkpoint())
    search.step(), search.model(), search.population().phenotypic_matrix()
    Population.from_json([1.0, 2.0], problem).genotypic_similarity(numbers=False)
assert compiled() == warm, "warming up leaves nothing to compile"
assert max(warm.values()) == 1, "each kernel has one signature"
"""


def test_kernels_compile_once_and_only_when_warming_up():
    result = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)

    assert result.returncode == 0, result.stderr
