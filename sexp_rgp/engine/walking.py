"""The phenotype as a flat array: one run of a genome, from its root to an action.

This is the engine's twin of the closures in `phenotype`. It needs no recursion and no stack: each
test has two links, to the node that comes next if it fails and if it holds.

Most of an evolved tree is `if`, `and`, `or`, `not` and empty regions, none of which looks at the
state. So a link starts out pending, and when it is first followed it is moved past all such nodes.
Later walks jump from test to test.
"""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sexp_rgp import operators as op
from sexp_rgp.engine.arithmetic import OF_THREE, of_one, of_three, of_two
from sexp_rgp.engine.genome import Genome, after, argument
from sexp_rgp.learning.q_lambda import decide, pick_at_random
from sexp_rgp.learning.qtable import NONE, QTable, add_qstate, new_qtable
from sexp_rgp.operators import Family, between
from sexp_rgp.worlds.world import World

LINK = np.dtype(
    [("next", np.int16, 2), ("qstate", np.int32), ("value", np.float64)],
    align=True,
)

PLAIN_REGION = 5  # the size of an `in-region` with no choice among its numbers
# Where a walk stops, unless it is at a region of plain numbers.
STOPS = (op.IN_REGION, *op.codes_in(Family.CHOICE, Family.ACTION))

Span: TypeAlias = tuple[float, float]  # the first and the last of some whole numbers
Box: TypeAlias = tuple[Span, Span]  # columns and rows


class Agent(NamedTuple):
    """What a genome needs in order to run. One serves any number of lifetimes in turn."""

    qtable: QTable
    links: NDArray[Any]  # one for each node, and a last that leads to the root
    observation: NDArray[np.float64]
    controls: NDArray[np.float64]  # the last continuous action
    control_bounds: NDArray[np.float64]
    actions: int
    failed: NDArray[np.bool_]  # a single flag: the interpreter would have signalled an error


def new_agent(world: World, max_nodes: int, learns: bool = True) -> Agent:
    settings = world.settings
    saps = max_nodes * max(1, len(world.actions))
    decisions = settings.episodes * settings.max_steps * max_nodes
    transitions = min(decisions, saps * (max_nodes + 1)) if learns and settings.backup_every else 0
    return Agent(
        new_qtable(settings, max_nodes, saps, transitions),
        np.zeros(max_nodes + 1, LINK),
        np.zeros(len(world.observations)),
        np.zeros(len(world.controls)),
        np.array([(control.low, control.high) for control in world.controls], float).reshape(-1, 2),
        len(world.actions),
        np.zeros(1, np.bool_),
    )


def take_up(agent: Agent) -> None:
    """Get ready for another genome, by forgetting the way into the last."""
    link(agent, len(agent.links) - 1, pending(0), pending(0))


def descend(genome: Genome, agent: Agent) -> int:
    """From the root, follow the tests as far as a leaf, a choice, or a test that holds a choice."""
    return descend_from(genome, agent, len(agent.links) - 1, False)


def descend_from(genome: Genome, agent: Agent, test: int, holds: bool) -> int:
    """Go on from a test's result."""
    while True:
        node = follow(genome, agent, test, holds)
        if is_plain_region(genome, node):
            x1, x2, y1, y2 = bounds_of(genome, node)
            holds = in_region(agent, x1, x2, y1, y2)
        elif genome[node]["op"] in STOPS:
            return int(node)
        else:
            holds = number(genome, agent, node) != 0.0
        test = node


def descend_regions(genome: Genome, agent: Agent, box: Box) -> tuple[int, Box]:
    """Go from the root as far as plain regions lead, and find other cells that go the same way.

    Those are a part of `box`, which must hold the agent's own cell.
    """
    x, y = agent.observation[0], agent.observation[1]
    (columns, rows), test, holds = box, len(agent.links) - 1, False
    while True:
        test = follow(genome, agent, test, holds)
        if not is_plain_region(genome, test):
            return test, (columns, rows)
        x1, x2, y1, y2 = bounds_of(genome, test)
        in_columns, in_rows = between(x1, x, x2), between(y1, y, y2)
        # One coordinate that is out of range is enough to fail the test, whatever the other does.
        if in_rows:
            columns = same_side(columns, x1, x, x2)
        if in_columns or not in_rows:
            rows = same_side(rows, y1, y, y2)
        holds = in_columns & in_rows


def same_side(span: Span, low: float, value: float, high: float) -> Span:
    """The whole numbers of a span that, like `value`, are below a range, above it or within it."""
    first, last = span
    if value < low:
        return first, min(last, np.ceil(low) - 1)
    if value > high:
        return max(first, np.floor(high) + 1), last
    return max(first, np.ceil(low)), min(last, np.floor(high))


def follow(genome: Genome, agent: Agent, test: int, holds: bool) -> int:
    """The next node that looks at the state or acts, after a test's result."""
    node = link_of(agent, test, holds)
    if is_pending(node):
        node = skip_ahead(genome, agent, pending_target(node))
        agent.links[test]["next"][int(holds)] = node
    return node


def skip_ahead(genome: Genome, agent: Agent, node: int) -> int:
    """The first node from here that looks at the state or acts, with its links set."""
    while True:
        code, first = genome[node]["op"], node + 1
        if_false, if_true = link_of(agent, node, False), link_of(agent, node, True)
        if code == op.NOT:
            link(agent, first, if_true, if_false)
        elif code == op.IF:
            then = after(genome, first)
            link(agent, first, pending(after(genome, then)), pending(then))
        elif code in (op.AND, op.OR, op.PROGN):
            second = after(genome, first)
            link(agent, second, if_false, if_true)
            # `and` stops at a false test and `or` at a true one. `progn` goes on either way.
            after_false = if_false if code == op.AND else pending(second)
            link(agent, first, after_false, if_true if code == op.OR else pending(second))
        elif code == op.IN_REGION and is_empty_region(genome, node):
            first = pending_target(if_false)
        else:
            return node
        node = first


def is_plain_region(genome: Genome, node: int) -> bool:
    return bool(genome[node]["op"] == op.IN_REGION and genome[node]["size"] == PLAIN_REGION)


def bounds_of(genome: Genome, region: int) -> tuple[float, float, float, float]:
    x1, x2 = genome[region + 1]["value"], genome[region + 2]["value"]
    return x1, x2, genome[region + 3]["value"], genome[region + 4]["value"]


def is_empty_region(genome: Genome, node: int) -> bool:
    x1, x2, y1, y2 = bounds_of(genome, node)
    return bool((genome[node]["size"] == PLAIN_REGION) & ((x1 > x2) | (y1 > y2)))


def is_settled(genome: Genome, node: int) -> bool:
    """Whether this is a leaf that needs no draw to name its qstate and action."""
    code = genome[node]["op"]
    return bool(code == op.MONITORED or code == op.PICKMOVE or code == op.ACT)


def open_leaf(genome: Genome, agent: Agent, node: int) -> tuple[int, int]:
    """From where `descend` stopped, go through any inner choices, and say what the leaf offers.

    That is its qstate, or NONE if it has none, and its first action. See `take`.
    """
    while not is_settled(genome, node):
        if genome[node]["op"] == op.RANDMOVE:
            return NONE, pick_at_random(agent.qtable, agent.actions)
        if genome[node]["op"] == op.CONTROL:
            set_controls(genome, agent, node)
            return NONE, 0
        node = pass_inner_choices(genome, agent, node)
    return offer_of(genome, agent, node)


def offer_of(genome: Genome, agent: Agent, node: int) -> tuple[int, int]:
    """The qstate and first action of a leaf that is settled."""
    code, action = genome[node]["op"], int(genome[node]["value"])
    if code == op.ACT:
        return NONE, action
    return qstate_of(agent, node, 1 if code == op.MONITORED else agent.actions), action


def take(agent: Agent, qstate: int, first_action: int) -> int:
    """The action to perform, from what a leaf offers."""
    return first_action if qstate == NONE else first_action + decide(agent.qtable, qstate)[0]


def pass_inner_choices(genome: Genome, agent: Agent, node: int) -> int:
    """Go through a choice among subtrees, or an `in-region` that chooses its numbers."""
    links, holds = agent.links, False
    if genome[node]["op"] == op.IN_REGION:
        for position in range(4):
            chosen = choose_within(genome, agent, argument(genome, node, position))
            links[node + position]["value"] = genome[chosen]["value"]
        x1, x2 = links[node]["value"], links[node + 1]["value"]
        holds = in_region(agent, x1, x2, links[node + 2]["value"], links[node + 3]["value"])
    else:
        links[node]["next"][0] = pending(choose_within(genome, agent, node))
    return descend_from(genome, agent, node, holds)


def choose_within(genome: Genome, agent: Agent, node: int) -> int:
    """The first node that is no choice, going down through the options that are picked."""
    while genome[node]["op"] in op.CHOICES:
        qstate = qstate_of(agent, node, genome[node]["arity"])
        node = argument(genome, node, decide(agent.qtable, qstate)[0])
    return node


def qstate_of(agent: Agent, node: int, options: int) -> int:
    """The node's qstate, made on its first visit. A link from a past lifetime fails the check."""
    table, qstate = agent.qtable, int(agent.links[node]["qstate"])
    if qstate >= table.status[0]["qstates"] or table.qstates[qstate]["choice"] != node:
        qstate = agent.links[node]["qstate"] = add_qstate(table, node, options)
    return qstate


def link(agent: Agent, test: int, if_false: int, if_true: int) -> None:
    agent.links[test]["next"][0], agent.links[test]["next"][1] = if_false, if_true


def link_of(agent: Agent, test: int, holds: bool) -> int:
    return int(np.int64(agent.links[test]["next"][int(holds)]))  # as wide as any other index


def pending(node: int) -> int:
    """A link to this node that has not been followed. Its sign tells it from one that has."""
    return -1 - node


def is_pending(link: int) -> bool:
    return link < 0


def pending_target(link: int) -> int:
    return -1 - link


def in_region(agent: Agent, x1: float, x2: float, y1: float, y2: float) -> bool:
    """A genome has this test only where `x` and `y` are the first two observations."""
    return between(x1, agent.observation[0], x2) & between(y1, agent.observation[1], y2)


def number(genome: Genome, agent: Agent, node: int) -> float:
    """The value of a subtree with no choices, from its last node back. A test gives 1 or 0."""
    links = agent.links
    for part in range(after(genome, node) - 1, node - 1, -1):
        code, value = genome[part]["op"], genome[part]["value"]
        if code == op.OBSERVATION:
            value = agent.observation[int(value)]
        elif genome[part]["arity"] == 1:
            value = of_one(code, links[part + 1]["value"])
        elif genome[part]["arity"] > 1:
            value = apply(genome, agent, part)
        links[part]["value"] = value
    result = float(links[node]["value"])
    if math.isnan(result):
        agent.failed[0] = True
    return result


def apply(genome: Genome, agent: Agent, node: int) -> float:
    """An operator of several arguments, whose values are in their links."""
    links, code, child = agent.links, genome[node]["op"], after(genome, node + 1)
    a: float = links[node + 1]["value"]
    if code == op.IN_REGION or code in OF_THREE:
        third = after(genome, child)
        b, c = float(links[child]["value"]), float(links[third]["value"])
        if code == op.IN_REGION:
            return 1.0 * in_region(agent, a, b, c, links[after(genome, third)]["value"])
        return of_three(code, a, b, c)
    is_chain, holds = code in op.COMPARISONS, 1.0
    while child < after(genome, node):
        b, child = links[child]["value"], after(genome, child)
        result = of_two(code, a, b)
        a, holds = (b, holds * result) if is_chain else (result, holds)
    return holds if is_chain else a


def set_controls(genome: Genome, agent: Agent, node: int) -> None:
    for index in range(len(agent.controls)):
        value = number(genome, agent, argument(genome, node, index))
        low, high = agent.control_bounds[index, 0], agent.control_bounds[index, 1]
        agent.controls[index] = min(value, high) if value > low else low
