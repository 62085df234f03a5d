"""Textbook laws of engineering, in their usual units. Unlike Feynman's, their constants are not round."""

import numpy as np

from evoscope_engine import Problem
from evoscope_engine.formulas.evaluate import evaluate_tree
from evoscope_engine.formulas.parser import parse_formula

ROWS, TEST_ROWS = 1000, 250
LAWS = {
    "dittus_boelter": ("0.023*Re^0.8*Pr^0.4", {"Re": (1e4, 1e5), "Pr": (0.7, 100)}),
    "arrhenius": ("A*exp(-E/(8.314*T))", {"A": (1e3, 1e4), "E": (1e4, 2e4), "T": (300, 600)}),
    "rc_charging": (
        "V*(1 - exp(-t/(R*C)))",
        {"V": (1, 12), "t": (0.1, 5), "R": (1e3, 1e4), "C": (1e-4, 1e-3)},
    ),
    "michaelis_menten": ("Vm*S/(Km + S)", {"Vm": (1, 10), "S": (0.1, 20), "Km": (0.5, 5)}),
    "hill": ("Vm*S^2.7/(14 + S^2.7)", {"Vm": (1, 10), "S": (0.2, 8)}),
    "antoine": ("exp(16.39 - 3885.7/(T + 230.17))", {"T": (1, 150)}),
    "van_der_waals": ("8.314*T/(V - 0.043) - 364/V^2", {"T": (310, 500), "V": (0.15, 1.5)}),
    "manning": ("R^(2/3)*sqrt(S)/n", {"R": (0.2, 5), "S": (1e-4, 1e-2), "n": (0.01, 0.05)}),
    "hazen_williams": (
        "10.67*L*Q^1.852/(C^1.852*d^4.87)",
        {"L": (10, 500), "Q": (0.02, 0.1), "C": (90, 150), "d": (0.15, 0.3)},
    ),
    "ranz_marshall": ("2 + 0.6*sqrt(Re)*Pr^(1/3)", {"Re": (1, 200), "Pr": (0.6, 10)}),
    "schiller_naumann": ("24/Re*(1 + 0.15*Re^0.687)", {"Re": (2, 200)}),
    "ludwik": ("s + K*e^0.37", {"s": (100, 400), "K": (200, 900), "e": (0.002, 0.3)}),
    "radiation": (
        "5.67e-8*e*A*(T^4 - U^4)",
        {"e": (0.1, 0.95), "A": (0.5, 3), "T": (400, 900), "U": (250, 390)},
    ),
    "pipe_conduction": (
        "2*pi*k*L*dT/log(b/a)",
        {"k": (0.03, 0.2), "L": (1, 10), "dT": (10, 100), "a": (0.02, 0.05), "b": (0.07, 0.15)},
    ),
    "log_mean": ("(a - b)/log(a/b)", {"a": (30, 90), "b": (3, 25)}),
    "damped_spring": ("A*exp(-0.3*t)*cos(2.2*t)", {"A": (1, 5), "t": (0, 10)}),
    "impedance": (
        "sqrt(R^2 + (w*L - 1/(w*C))^2)",
        {"R": (10, 100), "w": (500, 2000), "L": (0.02, 0.1), "C": (1e-5, 5e-5)},
    ),
    "logistic": ("K/(1 + 40*exp(-r*t))", {"K": (50, 200), "r": (0.3, 1), "t": (0, 15)}),
    "ergun": (
        "150*u*(1 - e)^2/(e^3*d^2) + 1750*u^2*(1 - e)/(e^3*d)",
        {"u": (0.02, 0.3), "e": (0.35, 0.55), "d": (1, 5)},
    ),
    "water_waves": ("sqrt(9.81*k*tanh(k*h))", {"k": (0.05, 1), "h": (0.5, 10)}),
    "projectile": ("v^2*sin(2*a)/9.81", {"v": (5, 50), "a": (0.1, 1.4)}),
    "nernst": ("E - 8.617e-5*T/z*log(Q)", {"E": (0.1, 0.4), "T": (273, 373), "z": (1, 3), "Q": (0.01, 100)}),
    "sutherland": ("1.458e-6*T^1.5/(T + 110.4)", {"T": (100, 1500)}),
    "compressor": ("3.5*p*V*(r^0.286 - 1)", {"p": (1e5, 3e5), "V": (0.1, 2), "r": (1.2, 10)}),
    "von_mises": ("sqrt(a^2 - a*b + b^2 + 3*t^2)", {"a": (-200, 200), "b": (-200, 200), "t": (-100, 100)}),
    "torsion": (
        "32*T*L/(pi*G*(D^4 - d^4))",
        {"T": (100, 900), "L": (0.5, 2), "G": (3e10, 8e10), "D": (0.05, 0.07), "d": (0.01, 0.04)},
    ),
    "cooling": ("U + (T - U)*exp(-k*t)", {"U": (5, 25), "T": (60, 100), "k": (0.01, 0.1), "t": (0, 60)}),
    "parallel_resistors": ("1/(1/a + 1/b + 1/c)", {"a": (10, 100), "b": (10, 100), "c": (10, 100)}),
}


def engineering_problem(name, seed, noise):
    """Noise is normal, as a share of the target's root mean square, and only on the training rows."""
    formula, ranges = LAWS[name]
    random = np.random.default_rng(seed)
    columns = {column: random.uniform(*ends, ROWS + TEST_ROWS) for column, ends in ranges.items()}
    truth = parse_formula(formula, list(ranges))
    y = evaluate_tree(truth, columns)
    y[:ROWS] += noise * np.sqrt(np.mean(y[:ROWS] ** 2)) * random.normal(size=ROWS)
    return Problem.from_columns(columns, y, train_rows=ROWS, name=name, truth=truth)
