"""A contract and a language can be added with one module and one registry line each."""

import json
import shutil
import subprocess
import sys

from tests.warehouses import ROOT

CONTRACT = """
# A problem is one expression in x, and a solution defines `run`.
import torch
from reverify.contracts import files

class Formula:
    draws_sizes = False

    def __init__(self, case):
        self.length = case.sizes["n"]
        self.model_class = lambda: eval(f"lambda x: {case.problem.source}")

    def axes(self):
        return {"n": self.length}

    def init_inputs(self):
        return []

    def inputs(self, sizes):
        return [torch.randn(self.length)]

def open_problem(case, device):
    return Formula(case)

def open_solution(case, solution, device):
    module = files.run(files.enter(solution), "solution", {})
    return lambda: module.run

def resize_solution(case):
    pass
"""
LANGUAGE = """
# Python in capitals. Its compiler is a shell command, which the builder runs and caches.
import builtins
from reverify.build.requests import ARTIFACT, Compilation
from reverify.languages.base import Language

class Shouting(Language):
    name, title, marks = "shouting", "kernels in capitals", r"shout\\("

    def install(self, builds):
        def shout(text):
            build = Compilation(program="sh", arguments=["-c", f"tr A-Z a-z <in >{ARTIFACT}"], files={"in": text})
            return eval(builds.get(build).library.read_text())
        builtins.shout = shout
"""
USE = """
import json
from reverify import Verifier
from schemas import Problem, Workload

workloads = [Workload.of(str(n), {"n": n}) for n in (8, 999)]
problem = Problem(source="x.abs() * 2", contract="formula", workloads=workloads)
bodies = "X.NEW_TENSOR(2 * ABS(X.NUMPY()))", "X"
with Verifier() as verifier:
    results = [verifier.verify(problem, f"run = shout('LAMBDA X: {body}')") for body in bodies]
print(json.dumps([(r.robust, r.build, [m.verdict for m in r.measurements]) for r in results]))
"""


def add_line(file, after, line):
    file.write_text(file.read_text().replace(after, f"{after}\n    {line}", 1))


def test_a_toy_contract_and_a_toy_language(tmp_path):
    for package in ("reverify", "schemas"):
        shutil.copytree(ROOT / package, tmp_path / package)
    contracts, languages = tmp_path / "reverify/contracts", tmp_path / "reverify/languages"
    (contracts / "formula.py").write_text(CONTRACT)
    add_line(contracts / "__init__.py", "CONTRACTS = {", '"formula": "reverify.contracts.formula",')
    (languages / "shouting.py").write_text(LANGUAGE)
    line = '__import__("reverify.languages.shouting", fromlist=["Shouting"]).Shouting(),'
    add_line(languages / "__init__.py", "_ALL: tuple[Language, ...] = (", line)
    done = subprocess.run(
        [sys.executable, "-c", USE], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert json.loads(done.stdout or "null") == [
        [True, "own", ["verified", "verified"]],
        [False, "own", ["wrong", "wrong"]],
    ], done.stderr
