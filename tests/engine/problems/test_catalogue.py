import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pytest
from numpy import cos, exp, log, pi, sin
from scipy.special import digamma
from sklearn import datasets

from evoscope_engine.errors import InputError
from evoscope_engine.problems import benchmarks, tower
from evoscope_engine.problems.catalogue import CATALOGUE, SUITES
from evoscope_engine.problems.problem import Problem
from tests.shared import shared_file


def powers(*exponents):
    return lambda x: sum(x**exponent for exponent in exponents)


def salustowicz(x):
    return exp(-x) * x**3 * sin(2 * x) / 2 * (cos(x) - cos(x) ** 3 - 1)


# Training rows, test rows, and the function written a second time.
DEFINITIONS = {
    "poly10": (250, 250, lambda *x: x[0] * (x[1] + x[6] * x[8]) + x[2] * (x[3] + x[5] * x[9]) + x[4] * x[5]),
    "base1": (20, 200, lambda x: powers(8, 5, 1)(x) + 3 * cos(x)),
    "base2": (20, 200, lambda x: np.polyval([1, 1, 1, 0.25, 1, 0], x)),
    "base3": (20, 200, lambda x: cos(1) * sin(x**3) + np.e * exp(x) + x**4),
    "base4": (20, 200, lambda x: x / (x + 1) - x**3 + pi),
    "base5": (20, 200, powers(*range(1, 7))),
    "base6": (20, 200, lambda x: log(powers(0, 1, 2, 3)(x))),
    "base7": (20, 200, np.sqrt),
    "base8": (20, 200, lambda x: sin(x * x) * cos(x) - 1),
    "base9": (20, 200, powers(*range(4, 9))),
    "base10": (200, 200, salustowicz),
    "base11": (20, 200, lambda x: log(2) / x + 7 * cos(x)),
    "base12": (20, 200, lambda x: (sin(x) + sin(x * (x + 1))) / (x - 2)),
    "base13": (20, 200, lambda x: 0.3 * x * sin(2 * pi * x) + x**10),
    **{f"nguyen{number}": (20, 200, powers(*range(1, number + 3))) for number in range(1, 5)},
    "nguyen5": (20, 200, lambda x: sin(x * x) * cos(x) - 1),
    "nguyen6": (20, 200, lambda x: sin(x) + sin(x * (x + 1))),
    "nguyen7": (20, 200, lambda x: log(powers(0, 1, 2, 3)(x))),
    "nguyen8": (20, 200, np.sqrt),
    "nguyen9": (100, 200, lambda x, y: sin(x) + sin(y * y)),
    "nguyen10": (100, 200, lambda x, y: sin(x + y) + sin(x - y)),
    "nguyen11": (100, 200, np.power),
    "nguyen12": (100, 200, lambda x, y: x**3 * (x - 1) + y * (y / 2 - 1)),
    **{f"keijzer{n}": (20 * n + 1, 2000 * n + 1, lambda x: 0.3 * x * sin(2 * pi * x)) for n in (1, 2, 3)},
    "keijzer4": (201, 201, salustowicz),
    "keijzer5": (1000, 10_000, lambda x, y, z: 30 * x * z / (x - 10) / y / y),
    "keijzer6": (50, 120, lambda x: digamma(x + 1) + np.euler_gamma),
    "keijzer7": (100, 991, log),
    "keijzer8": (101, 1001, np.sqrt),
    "keijzer9": (101, 1001, np.arcsinh),
    "keijzer10": (100, 101**2, np.power),
    "keijzer11": (20, 601**2, lambda x, y: x * y + sin((x - 1) * (y - 1))),
    "keijzer12": (20, 601**2, lambda x, y: x**3 * (x - 1) + y * (y / 2 - 1)),
    "keijzer13": (20, 601**2, lambda x, y: 6 * sin(x) * cos(y)),
    "keijzer14": (20, 601**2, lambda x, y: 8 / (2 + x * x + y * y)),
    "keijzer15": (20, 601**2, lambda x, y: x**3 / 5 + y**3 / 2 - y - x),
    "vladislavleva1": (100, 45**2, lambda x, y: exp(-((x - 1) ** 2)) / (1.2 + (y - 2.5) ** 2)),
    "vladislavleva2": (100, 221, salustowicz),
    "vladislavleva3": (600, 221 * 23, lambda x, y: salustowicz(x) * (y - 5)),
    "vladislavleva4": (1024, 5000, lambda *xs: 10 / (5 + sum((x - 3) ** 2 for x in xs))),
    "vladislavleva5": (300, 15 * 12 * 15, lambda x, y, z: 30 * (x - 1) * (z - 1) / (x - 10) / y / y),
    "vladislavleva6": (30, 306**2, lambda x, y: 6 * sin(x) * cos(y)),
    "vladislavleva7": (300, 1000, lambda x, y: (x - 3) * (y - 3) + 2 * sin((x - 4) * (y - 4))),
    "vladislavleva8": (50, 34**2, lambda x, y: ((x - 3) ** 4 + (y - 3) ** 3 - y + 3) / ((y - 2) ** 4 + 10)),
    "pagie1": (676, 200, lambda x, y: x**4 / (1 + x**4) + y**4 / (1 + y**4)),
}


def test_every_entry_is_tested_and_documented():
    manual = (Path(__file__).parents[3] / "docs/problems.md").read_text(encoding="utf-8")

    others = {
        name for name, entry in CATALOGUE.items() if entry.family not in ("Feynman", "Strogatz", "SRBench")
    }
    assert others == {*DEFINITIONS, "tower", "friedman1", "friedman2", "friedman3"}
    assert [name for name in [*others, *SUITES] if f"`{name}`" not in manual] == []


@pytest.mark.parametrize("name", DEFINITIONS)
def test_benchmarks_match_their_definitions(name):
    train_rows, test_rows, function = DEFINITIONS[name]

    problem = Problem.builtin(name)

    assert (problem.train_rows, len(problem.y) - problem.train_rows) == (train_rows, test_rows)
    np.testing.assert_allclose(problem.y, function(*problem.X.T), rtol=1e-11, atol=1e-11)


@pytest.mark.parametrize(("number", "noise"), [(1, 1), (2, 125), (3, 0.1)])
def test_friedman_problems_match_scikit_learn(number, noise):
    X, y = getattr(datasets, f"make_friedman{number}")(1000, random_state=0)
    benchmark, problem = benchmarks.FRIEDMAN[number - 1], Problem.builtin(f"friedman{number}")

    assert benchmark.exact(X) == pytest.approx(y)
    assert np.std(problem.y - benchmark.exact(problem.X)) == pytest.approx(noise, rel=0.1)
    assert np.ptp(problem.X, axis=0) == pytest.approx(np.ptp(X, axis=0), rel=0.02)


def test_poly10_is_the_same_sample_in_every_installation():
    assert Problem.builtin("poly10").data_hash.startswith("49122557db7ace55")


def test_an_unknown_name_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean 'poly10'"):
        Problem.builtin("Poly-10")


def test_the_real_tower_file_passes_the_checksum(monkeypatch):
    monkeypatch.setenv("EVOSCOPE_TOWER_SOURCE", str(shared_file("data/tower.csv")))

    problem = Problem.builtin("tower")

    assert (problem.X.shape, problem.train_rows, problem.y[0]) == ((4999, 25), 3136, 250.402848307292)


@pytest.fixture(params=["path", "url"])
def tower_file(request, tmp_path, monkeypatch):
    """A stand-in for the Tower file, reached by path or through a loopback server."""
    path = tmp_path / "stand-in.csv"
    path.write_text("x1,target\n" + "".join(f"{row},{row % 7}\n" for row in range(3200)))
    monkeypatch.setattr(tower, "SHA256", hashlib.sha256(path.read_bytes()).hexdigest())
    monkeypatch.setenv("EVOSCOPE_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/{path.name}"
        monkeypatch.setenv("EVOSCOPE_TOWER_SOURCE", url if request.param == "url" else str(path))
        yield path
        server.shutdown()


def test_tower_loads_from_its_source(tower_file):
    assert Problem.builtin("tower").y[:8].tolist() == [0, 1, 2, 3, 4, 5, 6, 0]


@pytest.mark.parametrize("tower_file", ["url"], indirect=True)
def test_tower_is_downloaded_once(tower_file):
    first = Problem.builtin("tower")
    tower_file.unlink()

    assert Problem.builtin("tower").data_hash == first.data_hash


def test_a_changed_tower_file_is_refused(tower_file):
    tower_file.write_text("x1,target\n1,2\n")

    with pytest.raises(InputError, match="checksum"):
        Problem.builtin("tower")


def test_without_the_tower_file_the_message_says_how_to_supply_it(tower_file):
    tower_file.unlink()

    with pytest.raises(InputError, match=r"could not be read.*EVOSCOPE_TOWER_SOURCE"):
        Problem.builtin("tower")
