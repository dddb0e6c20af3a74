"""Every setting, with its default, its limits and its help. The defaults are Table 1's."""

import json
import re
import sys
import tomllib
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, TypeAlias

import msgspec
from msgspec import Meta

from sexp_rgp.syntax.errors import RgpError, did_you_mean
from sexp_rgp.syntax.source import Span

Algorithm: TypeAlias = Literal["gp", "gp-random", "rgp", "lamarck"]
ExtraFunction: TypeAlias = Literal["choice-1", "choice-2", "choice-4", "picknum2", "picknum4"]

MAX_SEED = 2**63 - 2**32  # leaves room to add an episode's number
Number: TypeAlias = (
    Annotated[int, Meta(ge=-(2**53), le=2**53)]
    | Annotated[float, Meta(ge=-sys.float_info.max, le=sys.float_info.max)]
)
Place: TypeAlias = Annotated[tuple[Annotated[int, Meta(ge=0)], ...], Meta(max_length=2)]
ENDS = ("start", "goal")
# The settings that are tables, whose entries add up. Each with what it takes.
TABLES = {
    "kwargs": "finite numbers, strings, booleans, lists and tables, such as {is_slippery = false}",
    "globals": 'finite numbers, such as {"*dt*" = 0.01}',
}
# The settings that are lists of names. Each with an example.
NAME_LISTS = {
    "observations": '["left", "right"]',
    "actions": '["left", "right"]',
    "allowed_observations": '["angle", "spin"]',
    "operators": '["+", "*", "abs"]',
}


def _whole(low: int, high: int, description: str) -> Meta:
    return Meta(ge=low, le=high, description=description)


def _fraction(description: str) -> Meta:
    return Meta(ge=0, le=1, description=description)


class Change(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """From this generation on, a search scores its individuals in another world."""

    generation: Annotated[int, Meta(ge=1)]
    world: str


class Settings(msgspec.Struct, frozen=True, kw_only=True, rename={"lambda_": "lambda"}):
    # A lifetime
    episodes: Annotated[int, _whole(1, 10**6, "episodes in a lifetime")] = 3
    max_steps: Annotated[int, _whole(1, 10**7, "the most steps in an episode")] = 50
    multiple_episodes: Annotated[
        Literal["mandatory", "optional"],
        Meta(description="optional: a lifetime ends after an episode with nothing left to chance"),
    ] = "mandatory"

    # Mazes
    min_loop: Annotated[int, _whole(0, 10**7, "returning to a cell sooner than this costs 1")] = 21
    p_o: Annotated[float, _fraction("chance that a door is set open")] = 0.2
    t_u: Annotated[int, _whole(1, 10**7, "moves between settings of the doors")] = 4
    random_start: Annotated[bool, Meta(description="start each episode on a random cell")] = False
    scenario: Annotated[
        int, _whole(-(10**7), 10**7, "the scenario of a MovingAI map; -1: the last; 0: the first")
    ] = 0
    start: Annotated[Place, Meta(description="x,y of a maze's start, in place of its own")] = ()
    goal: Annotated[Place, Meta(description="x,y of a maze's goal, in place of its own")] = ()

    # Racetracks with a size header
    slip: Annotated[float, _fraction("chance that a car's action changes nothing")] = 0.1

    # Worlds in Lisp
    globals: Annotated[
        dict[str, Number], Meta(description="values for a .world's globals, as in *dt*=0.01")
    ] = {}

    # Gymnasium, and names
    kwargs: Annotated[dict[str, Any], Meta(description="keyword arguments of a gym: world")] = {}
    action_mask: Annotated[bool, Meta(description='heed a gym: world\'s info["action_mask"]')] = (
        True
    )
    unravel: Annotated[
        tuple[Annotated[int, Meta(ge=1)], ...],
        Meta(description="sizes of the parts of a Discrete observation, such as [8, 8]"),
    ] = ()
    observations: Annotated[tuple[str, ...], Meta(description="names for the observations")] = ()
    actions: Annotated[tuple[str, ...], Meta(description="names for the actions")] = ()

    # Learning
    alpha: Annotated[float, _fraction("learning rate")] = 0.1
    gamma: Annotated[float, _fraction("discount")] = 0.9
    lambda_: Annotated[float, _fraction("decay of eligibility traces")] = 0.9
    epsilon: Annotated[float, _fraction("chance of exploring after the free trials")] = 0.0
    free_trials: Annotated[int, _whole(0, 10**9, "visits for which a choice picks at random")] = 16
    backup_every: Annotated[int, _whole(0, 10**6, "episodes between full backups; 0: none")] = 0
    backup_sweeps: Annotated[int, _whole(1, 10**4, "sweeps in each full backup")] = 1

    # Evolution. `search/catalog.py` says which search takes which, and with what defaults.
    algorithm: Annotated[Algorithm, Meta(description="what learns, and what is inherited")] = "rgp"
    population: Annotated[int, _whole(2, 10**5, "individuals in a generation")] = 500
    generations: Annotated[int, _whole(1, 10**8, "generations in a search")] = 400
    p_cross: Annotated[float, _fraction("chance of crossover")] = 0.7
    p_mut: Annotated[
        float, _fraction("chance of mutation: of a tree, or in the cycle of a gene")
    ] = 0.5
    p_lamarck: Annotated[float, _fraction("chance that `lamarck` back-codes an individual")] = 0.2
    max_depth: Annotated[int, _whole(2, 64, "greatest depth of a tree")] = 7
    max_nodes: Annotated[int, _whole(8, 20_000, "greatest size of a tree")] = 2000
    functions: Annotated[
        tuple[ExtraFunction, ...], Meta(description="learning functions to add to the paper's set")
    ] = ()
    internal_choices: Annotated[
        bool, Meta(description="evolved choices take whole subtrees as options, not just moves")
    ] = False
    max_tests: Annotated[int, _whole(0, 100, "most tests in a tree; 0: to suit the world")] = 0
    max_constants: Annotated[int, _whole(0, 10**4, "most numbers in a tree; 0: no limit")] = 0
    allowed_observations: Annotated[
        tuple[str, ...], Meta(description="the only observations that a tree may read")
    ] = ()
    operators: Annotated[
        tuple[str, ...], Meta(description="the only arithmetic, logic and memory that it may use")
    ] = ()
    memory: Annotated[bool, Meta(description="let evolved trees have memory")] = False
    max_total_steps: Annotated[
        int, _whole(0, 10**15, "steps after which it stops; 0: to suit the world")
    ] = 0
    changes: Annotated[
        tuple[Change, ...], Meta(description="generations at which the world is replaced")
    ] = ()

    # Burton's cycle, which has its own defaults for each kind of world
    ga_generations: Annotated[int, _whole(1, 10**8, "generations in a GA phase")] = 50
    td_episodes: Annotated[int, _whole(1, 10**12, "episodes in a TD phase")] = 100_000
    cycles: Annotated[int, _whole(0, 10**8, "turns of both phases; 0: until converged")] = 0
    patience: Annotated[int, _whole(1, 10**8, "rounds without progress that end it")] = 500
    head_start: Annotated[
        float, Meta(ge=0, le=10**6, description="lead of the GA's actions in the Q-table")
    ] = 0.0
    alpha_half_life: Annotated[
        int, _whole(0, 10**9, "updates of a value that halve its alpha; 0: it is constant")
    ] = 0
    grid: Annotated[int, _whole(2, 256, "cells along each real observation")] = 12


NAMES = Settings.__struct_encode_fields__
LIFETIME_NAMES = NAMES[: NAMES.index("algorithm")]


def as_table(settings: Settings) -> dict[str, Any]:
    """The settings under the names that users write, as plain JSON values."""
    table: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(settings))
    return table


def changed(
    settings: Settings, changes: Mapping[str, Any], places: Mapping[str, Span] | None = None
) -> Settings:
    """These settings with some replaced. `places` says where each change was written."""
    table = as_table(settings)
    for written, value in changes.items():
        name, span = setting_of(written), (places or {}).get(written)
        if name not in NAMES:
            usual = "; a gym: world's own go under `kwargs`, and a .world's under `globals`"
            advice = did_you_mean(name, NAMES) or usual
            raise RgpError(f"unknown setting `{written}`{advice}", span)
        try:
            table[name] = _folded(name, value)
            if name in TABLES:
                table[name] = getattr(settings, name) | _entries(written, value, span)
            settings = msgspec.convert(table, Settings)
        except msgspec.ValidationError:
            name = plain_name(written)
            message = f"`{name}` cannot be {value!r}; it takes {allowed_values(name)}"
            raise RgpError(message, span) from None
    return settings


def overlaid(lower: Mapping[str, Any], upper: Mapping[str, Any]) -> dict[str, Any]:
    """Two sets of changes as one. The entries of a table add up; any other setting is replaced."""
    merged: dict[str, Any] = {}
    if "scenario" in map(plain_name, upper):  # which has a start and a goal of its own
        lower = {key: value for key, value in lower.items() if plain_name(key) not in ENDS}
    for written, value in (*lower.items(), *upper.items()):
        name = plain_name(written)
        earlier = merged.pop(name, None)  # so that `*dt*` and `globals` apply in the order given
        if name == "globals":
            singles = {key: merged.pop(key) for key in list(merged) if is_global(key)}
            earlier = _entries(name, earlier or {}, None) | singles if singles else earlier
        if name in TABLES and earlier is not None:
            value = _entries(name, earlier, None) | _entries(name, value, None)
        merged[name] = value
    return merged


def _entries(written: str, value: Any, span: Span | None) -> dict[str, Any]:
    """From a table or its JSON text. They must survive a run folder, which is JSON."""
    name = plain_name(written)
    if is_global(name):
        return {name: value}
    try:
        text = value if isinstance(value, str) else json.dumps(value, allow_nan=False)
        entries = msgspec.json.decode(text, type=dict[str, Any])
    except (TypeError, ValueError, RecursionError, msgspec.DecodeError):
        raise RgpError(f"`{name}` takes {allowed_values(name)}", span) from None
    return entries if name == "kwargs" else {key.lower(): item for key, item in entries.items()}


def plain_name(written: str) -> str:
    """`max_steps`, from that or from `MAX-STEPS`. A global keeps its hyphens."""
    name = written.strip().lower()
    return name if is_global(name) else name.replace("-", "_")


def is_global(name: str) -> bool:
    """Whether this is a name like `*dt*`, which stands for one entry of `globals`."""
    return name.startswith("*")


def setting_of(written: str) -> str:
    name = plain_name(written)
    return "globals" if is_global(name) else name


def _folded(name: str, value: Any) -> Any:
    if name in ("functions", *NAME_LISTS) and isinstance(value, str):
        value = value.replace(",", " ").split()
    if name in ENDS and isinstance(value, str):
        parts = re.findall(r"[^\s,()]+", value)
        value = [int(part) if re.fullmatch(r"[0-9]{1,9}", part) else part for part in parts]
    if name in ENDS and value is False:  # Lisp's empty list
        value = []
    if isinstance(value, list | tuple):
        return [item.lower() if isinstance(item, str) else item for item in value]
    return value.lower() if isinstance(value, str) else value


def allowed_values(name: str) -> str:
    """What a setting accepts, in words."""
    if is_global(name):
        return "a finite number"
    if name in TABLES:
        return f"a table of {TABLES[name]}"
    if name in ENDS:
        return "an x and a y, counted from 0, like 3,4"
    schema = _schema(name)
    if "minimum" in schema:
        kind = "a whole number" if schema["type"] == "integer" else "a number"
        return f"{kind} from {schema['minimum']:,} to {schema['maximum']:,}"
    if "enum" in schema:
        return "one of " + ", ".join(schema["enum"])
    if "enum" in schema.get("items", {}):
        return "a list from " + ", ".join(schema["items"]["enum"])
    if name in NAME_LISTS:
        return f"a list of names, like {NAME_LISTS[name]}"
    if name == "unravel":
        return "a list of sizes, like [8, 8]"
    if name == "changes":
        return 'a list like [{generation = 20, world = "hard-maze"}]'
    return {"boolean": "true or false", "array": "a list"}[schema["type"]]


def description(name: str) -> str:
    return str(_schema(name)["description"])


def _schema(name: str) -> Any:
    return msgspec.json.schema(Settings)["$defs"]["Settings"]["properties"][name]


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """`KEY=VALUE` pairs from the command line. A value is TOML, or else a bare word."""
    changes: dict[str, Any] = {}
    for assignment in assignments:
        name, equals, text = assignment.partition("=")
        if not equals:
            raise RgpError(f"--set takes KEY=VALUE, such as episodes=10, not `{assignment}`")
        text = text.strip()
        toml = f"0{text}" if text.startswith(".") else text  # TOML has no `.5`
        try:
            changes[name] = tomllib.loads(f"value = {toml}")["value"]
        except tomllib.TOMLDecodeError:
            changes[name] = {"true": True, "false": False}.get(text.lower(), text)
        table, dot, key = name.partition(".")
        if dot and plain_name(table) in TABLES:
            argument = {table: {key.strip(): changes.pop(name)}}
            changes = overlaid(changes, argument)
    return changes


def choose_seed(seed: int | None) -> int:
    """The user's seed, checked, or a fresh one that is short enough to type."""
    if seed is None:
        import secrets

        return secrets.randbelow(10**9)
    if type(seed) is not int or not 0 <= seed <= MAX_SEED:
        raise RgpError(f"a seed is a whole number from 0 to {MAX_SEED}, not {seed!r}")
    return seed
