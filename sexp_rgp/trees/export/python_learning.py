"""The learning rule for a Python export: the interpreter's own functions, copied from their source.

They only subscript the qtable's arrays, so dicts can stand in for numpy's records.
"""

import ast
import inspect
from collections.abc import Callable, Sequence
from functools import cache

from sexp_rgp.learning import backups, q_lambda, qtable
from sexp_rgp.randomness import AGENT, GOLDEN_GAMMA, MIX_1, MIX_2
from sexp_rgp.settings import Settings

# `randomness.py` relies on numpy's integers to wrap around.
_RANDOMNESS = {
    "mix": f'''
def mix(bits):
    """SplitMix64."""
    bits = (bits ^ (bits >> 30)) * {int(MIX_1):#x} % 2**64
    bits = (bits ^ (bits >> 27)) * {int(MIX_2):#x} % 2**64
    return bits ^ (bits >> 31)
''',
    "next_bits": f"""
def next_bits(stream):
    stream[0] = (stream[0] + {int(GOLDEN_GAMMA):#x}) % 2**64
    return mix(stream[0])
""",
    "uniform": """
def uniform(stream):
    return (next_bits(stream) >> 11) * 2.0**-53
""",
    "below": """
def below(stream, count):
    return (next_bits(stream) >> 32) * count >> 32
""",
}


def unannotated(code: ast.AST) -> str:
    for function in ast.walk(code):
        if isinstance(function, ast.FunctionDef):
            function.returns = None
            for parameter in function.args.args:
                parameter.annotation = None
    return ast.unparse(code)


@cache
def functions() -> dict[str, str]:
    """The text of each function and constant that the rule may need, by name."""
    found = {}
    for module in q_lambda, qtable, backups:
        for statement in ast.parse(inspect.getsource(module)).body:
            if isinstance(statement, ast.FunctionDef):
                found[statement.name] = unannotated(statement).replace("np.inf", "math.inf")
    for name, value in vars(q_lambda).items():
        if type(value) is int:
            found[name] = f"{name} = {value}"
    return found | _RANDOMNESS


def blank_qtable(options: Sequence[int], settings: Settings, real: Callable[[float], str]) -> str:
    """`real` spells a number that takes part in the rule's arithmetic."""
    rates = {name: getattr(settings, name) for name in qtable.Rates._fields}
    rates |= {name: real(rates[name]) for name in ("alpha", "gamma", "lambda_")}
    listed = "".join(f"\n        {name}={value}," for name, value in rates.items())
    return f'''
def blank_qtable(seed):
    """For Q(lambda) with replacing traces and free trials. Each choice is one qstate."""
    rates = SimpleNamespace({listed}
    )
    table = SimpleNamespace(rates=rates, stream=[0], status=[defaultdict(int)])
    table.qstates, table.saps = defaultdict(dict), defaultdict(dict)
    table.traces, table.transitions = defaultdict(dict), defaultdict(dict)
    clear(table, mix((mix(int(seed) % 2**64) + {AGENT + 1} * {int(GOLDEN_GAMMA):#x}) % 2**64) >> 1)
    for choice, options in enumerate({list(options)}):
        add_qstate(table, choice, options)
    return table
'''
