"""The phenotype as a flat array: one run of a genome, from its root to an action.

This is the engine's twin of the closures in `phenotype`. It needs no recursion and no stack: each
test has two links, to the node that comes next if it fails and if it holds.

Most of an evolved tree is `if`, `and`, `or`, `not` and empty regions, none of which looks at the
state. So a link starts out pending, and when it is first followed it is moved past all such nodes.
Later walks jump from test to test.

A number that is pure is worked out from its last node back, skipping nothing. One that remembers,
chooses or names a variable is worked out in Lisp's own order, which is slower.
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
# A cell is clear unless it was set in this episode. Episodes are numbered on through all lifetimes.
CELL = np.dtype([("value", np.float64), ("episode", np.int64)])

PLAIN_REGION = 5  # the size of an `in-region` with no choice among its numbers
# Where a walk stops, unless it is at a region of plain numbers.
STOPS = (op.IN_REGION, op.LET, op.DECLARE_STATE, *op.codes_in(Family.CHOICE, Family.ACTION))
_ORDERED = (op.LET, op.VARIABLE, *op.codes_in(Family.CHOICE, Family.MEMORY, Family.STATE))
IS_ORDERED = np.isin(range(len(op.OPERATORS)), _ORDERED)
NOT_PURE = math.inf  # no value is ever this

Span: TypeAlias = tuple[float, float]  # the first and the last of some whole numbers
Box: TypeAlias = tuple[Span, Span]  # columns and rows


class Agent(NamedTuple):
    """What a genome needs in order to run. One serves any number of lifetimes in turn."""

    qtable: QTable
    links: NDArray[Any]  # one for each node, and a last that leads to the root
    cells: NDArray[Any]  # one for each node, and a last with the clock and this episode's number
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
        np.zeros(max_nodes + 1, CELL),
        np.zeros(len(world.observations)),
        np.zeros(len(world.controls)),
        np.array([(control.low, control.high) for control in world.controls], float).reshape(-1, 2),
        len(world.actions),
        np.zeros(1, np.bool_),
    )


def take_up(agent: Agent) -> None:
    """Get ready for another genome, by forgetting the way into the last."""
    link(agent, len(agent.links) - 1, pending(0), pending(0))


def clock_of(agent: Agent) -> Any:
    return agent.cells[len(agent.cells) - 1]


def clear_memory(agent: Agent) -> None:
    """Get ready for another episode."""
    clock_of(agent)["value"] = 0.0
    clock_of(agent)["episode"] += 1


def descend(genome: Genome, agent: Agent) -> int:
    """From the root, follow pure tests as far as they lead. Memory and choices lie beyond."""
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
            value = number(genome, agent, node)
            if value == NOT_PURE:
                return int(node)
            holds = value != 0.0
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
        elif code == op.LET or code == op.DECLARE_STATE:
            body = after(genome, first)
            link(agent, body, if_false, if_true)
            link(agent, first, pending(body), pending(body))
            return node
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
        node = pass_through(genome, agent, node)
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


def pass_through(genome: Genome, agent: Agent, node: int) -> int:
    """Go through a choice among subtrees, a binding, or a test that is not pure."""
    links, code, holds = agent.links, genome[node]["op"], False
    if code == op.IN_REGION:
        for position in range(4):
            chosen = choose_within(genome, agent, argument(genome, node, position))
            links[node + position]["value"] = genome[chosen]["value"]
        x1, x2 = links[node]["value"], links[node + 1]["value"]
        holds = in_region(agent, x1, x2, links[node + 2]["value"], links[node + 3]["value"])
    elif code in op.CHOICES:
        links[node]["next"][0] = pending(choose_within(genome, agent, node))
    elif code == op.DECLARE_STATE:
        declare_state(genome, agent, node)
        node += 1
    else:
        node += code == op.LET
        holds = number_in_order(genome, agent, node) != 0.0
    return descend_from(genome, agent, node, holds)


def choose_within(genome: Genome, agent: Agent, node: int) -> int:
    """The first node that is no choice, going down through the options that are picked."""
    while genome[node]["op"] in op.CHOICES:
        node = chosen_option(genome, agent, node)
    return node


def chosen_option(genome: Genome, agent: Agent, node: int) -> int:
    qstate = qstate_of(agent, owner_of(genome, node), genome[node]["arity"])
    return argument(genome, node, decide(agent.qtable, qstate)[0])


def owner_of(genome: Genome, node: int) -> int:
    """The node whose qstate or cell this one uses: itself, or the first of its copies."""
    return int(genome[node]["value"]) if genome[node]["value"] else int(node)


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
    """The value of a pure subtree, or else NOT_PURE. A test gives 1 or 0."""
    links = agent.links
    for part in range(after(genome, node) - 1, node - 1, -1):
        if IS_ORDERED[genome[part]["op"]]:
            return NOT_PURE
        links[part]["value"] = pure_value(genome, agent, part)
    result = float(links[node]["value"])
    if math.isnan(result):
        agent.failed[0] = True
    return result


def pure_value(genome: Genome, agent: Agent, node: int) -> float:
    """A node's value, from those of its arguments."""
    code, value = genome[node]["op"], float(genome[node]["value"])
    if code == op.OBSERVATION:
        value = agent.observation[int(value)]
    elif genome[node]["arity"] == 1:
        value = of_one(code, agent.links[node + 1]["value"])
    elif genome[node]["arity"] > 1:
        value = apply(genome, agent, node)
    return value


def number_in_order(genome: Genome, agent: Agent, root: int) -> float:
    """The value of any subtree. Below the root, a node's first link leads back to its parent."""
    links, node, done = agent.links, int(root), NONE
    while True:
        due = next_argument(genome, agent, node, done)
        if due != NONE:
            links[due]["next"][0] = node
            node, done = due, NONE
            continue
        if IS_ORDERED[genome[node]["op"]]:
            value = ordered_value(genome, agent, node, done)
        else:
            value = pure_value(genome, agent, node)
        links[node]["value"] = value
        agent.failed[0] |= not math.isfinite(value)
        if node == root:
            return value
        node, done = link_of(agent, node, False), node


def next_argument(genome: Genome, agent: Agent, node: int, done: int) -> int:
    """The argument that Lisp evaluates after the one that is `done`, if any."""
    code, first = genome[node]["op"], node + 1
    if code in op.CHOICES:
        return chosen_option(genome, agent, node) if done == NONE else NONE
    due = first if done == NONE else after(genome, done)
    if done == first and code in (op.SELECT, op.AND, op.OR):
        skips = (agent.links[first]["value"] != 0.0) == (code == op.OR)
        due = after(genome, due) if skips else due
    elif done != NONE and code == op.SELECT:
        return NONE
    return due if due < after(genome, node) else NONE


def ordered_value(genome: Genome, agent: Agent, node: int, last_argument: int) -> float:
    code, place = genome[node]["op"], int(genome[node]["value"])
    if code == op.VARIABLE:
        return float(agent.links[place + 1]["value"])
    if code == op.STATE:
        return float(agent.cells[place]["value"])
    if code == op.CLOCK:
        return float(clock_of(agent)["value"])
    last = float(agent.links[last_argument]["value"])
    if code == op.SET_STATE:
        agent.cells[place]["value"] = last
    return remembered(genome, agent, node, last) if code in op.WITH_CELL else last


def remembered(genome: Genome, agent: Agent, node: int, last: float) -> float:
    """A memory operator's value, given its last argument's. Its cell changes."""
    code, first = genome[node]["op"], float(agent.links[node + 1]["value"])
    cell, episode = agent.cells[owner_of(genome, node)], clock_of(agent)["episode"]
    old = 0.0 if code == op.INTEGRAL else last
    old = float(cell["value"]) if cell["episode"] == episode else old
    new = last
    if code == op.SMOOTH:
        new = old + first * (last - old)
    elif code == op.INTEGRAL:
        new = old + first
        if genome[node]["arity"] == 2 and math.isfinite(new):
            new = of_three(op.CLIP, new, -abs(last), abs(last))
    cell["value"], cell["episode"] = new, episode
    if code == op.DELTA:
        return of_two(op.SUBTRACT, new, old)
    return old if code == op.PREVIOUS else new


def declare_state(genome: Genome, agent: Agent, node: int) -> None:
    """Give a state variable its first value, unless it has had one for as long as it lasts."""
    cell, episode = agent.cells[node], clock_of(agent)["episode"]
    earlier_episodes = agent.qtable.status[0]["episodes"] if genome[node]["value"] else 0
    if cell["episode"] < episode - earlier_episodes:
        cell["value"], cell["episode"] = genome[node + 1]["value"], episode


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
        control = argument(genome, node, index)
        value = number(genome, agent, control)
        if value == NOT_PURE:
            value = number_in_order(genome, agent, control)
        low, high = agent.control_bounds[index, 0], agent.control_bounds[index, 1]
        agent.controls[index] = min(value, high) if value > low else low
