import os
import subprocess
import sys

import pytest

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


ONE_KERNEL = """
from evoscope_engine.kernels.compiler import CACHE_FOLDER
from evoscope_engine.kernels.forest import empty_forest
print(empty_forest(2, 3).starts.size, CACHE_FOLDER.name)
"""


def run_one_kernel(folder, before="", **environment):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder)} | environment
    return subprocess.check_output([sys.executable, "-c", before + ONE_KERNEL], env=environment, text=True)


@pytest.mark.skipif(sys.platform == "win32", reason="limits the size of files")
def test_kernels_run_when_the_cache_folder_is_full(tmp_path):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))"

    assert run_one_kernel(tmp_path, full).startswith("3 ")
    assert not list(tmp_path.rglob("*.nbc"))
    assert run_one_kernel(tmp_path).startswith("3 ")
    assert list(tmp_path.rglob("*.nbc"))


def test_each_processor_has_a_cache_folder_of_its_own(tmp_path):
    assert "-generic-" in run_one_kernel(tmp_path, NUMBA_CPU_NAME="generic")
