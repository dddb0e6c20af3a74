"""Makes the tapes, registers and agents with which the engine runs a Lisp world."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from sexp_rgp import operators as op
from sexp_rgp.engine.genome import Genome
from sexp_rgp.engine.lane_rollouts import LIFE, START, TAPED_CELL, LaneBuffers, Policy
from sexp_rgp.engine.lanes import LANES, Lanes
from sexp_rgp.engine.sampling import new_sample
from sexp_rgp.engine.tape import Assembler, Tape
from sexp_rgp.engine.translation import from_genome
from sexp_rgp.engine.walking import Agent, new_agent
from sexp_rgp.ir.cells import ControllerDataflow
from sexp_rgp.ir.tree import Binding, Node
from sexp_rgp.operators import OPERATORS, Family
from sexp_rgp.worlds.lisp import definition as names
from sexp_rgp.worlds.lisp.model import Model
from sexp_rgp.worlds.lisp.sections import FAILURE
from sexp_rgp.worlds.world import World

MAX_TAPED_NODES = 1000  # a tape evaluates every branch, so a larger tree is quicker walked
MAX_AGENT_BYTES = 2**27  # for all of one thread's agents
MAY_FAIL = np.array([not entry.is_total for entry in OPERATORS])
# What a tree's tape can hold: nothing that learns or draws, or that needs a whole number's last
# digit, since only a walk notices when that outgrows a double.
IS_TAPED = np.array(
    [
        entry.family not in (Family.CHOICE, Family.ACTION, Family.STRUCTURE) and not entry.rounding
        for entry in OPERATORS
    ]
)
IS_TAPED[[op.ACT, op.CONTROL, op.LET, op.VARIABLE, op.DECLARE_STATE]] = True
IS_TAPED[[op.IN_REGION, op.EXPT]] = False
WALKED = Policy(np.zeros((0, 5), np.int32), np.zeros(0, np.int64), np.zeros(0, np.int64))


class Machine(NamedTuple):
    """A world's tapes, and the assembler that made them."""

    model: Model
    assembler: Assembler
    tapes: tuple[Tape, ...]


class TapedPolicy(NamedTuple):
    policy: Policy
    constants: dict[str, int]  # the registers of numbers that the world does not have
    registers: int  # in all


@lru_cache(maxsize=32)
def machine_of(model: Model, quick: bool) -> Machine:
    assembler = Assembler([*model.variables, FAILURE], quick)
    sections = model.sections(quick) if quick else model.exact
    return Machine(model, assembler, tuple(assembler.assemble(*section) for section in sections))


def new_lanes(machine: Machine, registers: int = 0, width: int = LANES) -> Lanes:
    assembler, definition = machine.assembler, machine.model.definition
    at = assembler.registers
    lanes = Lanes(
        _aligned_rows(max(registers, assembler.count), width),
        np.zeros(width, np.uint64),
        np.array(assembler.tables, np.float64),
        lifetime_tape=machine.tapes[0],
        reset_tape=machine.tapes[1],
        step_tape=machine.tapes[2],
        variables=len(at),
        observations=np.array([at[name] for name in definition.observed]),
        inputs=np.array([at[name] for name in definition.inputs]),
        reward=at[names.REWARD],
        done=at[names.DONE],
        failure=at[FAILURE],
    )
    load_constants(lanes, assembler.constants)
    return lanes


def _aligned_rows(count: int, width: int) -> Any:
    """A vector that straddles two cache lines takes twice as long to store."""
    room = np.zeros(count * width + 8)
    start = -room.ctypes.data % 64 // 8
    return room[start : start + count * width].reshape(count, width)


def load_constants(lanes: Lanes, constants: dict[str, int]) -> None:
    for number, register in constants.items():
        lanes.rows[register] = float(number)


def lane_buffers(world: World, lanes: Lanes, max_nodes: int) -> LaneBuffers:
    settings, agent = world.settings, new_agent(world, max_nodes)
    arrays = [part for part in (*agent.qtable, *agent) if isinstance(part, np.ndarray)]
    count = max(1, min(LANES, MAX_AGENT_BYTES // sum(array.nbytes for array in arrays)))

    def stacked(part: Any) -> Any:
        return np.zeros((count, *part.shape), part.dtype) if isinstance(part, np.ndarray) else part

    agents = Agent(*map(stacked, agent))._replace(
        qtable=type(agent.qtable)(*map(stacked, agent.qtable))
    )
    agents.control_bounds[:] = agent.control_bounds
    return LaneBuffers(
        lanes,
        agents,
        np.zeros(count, LIFE),
        returns=np.zeros(count),
        steps=np.zeros(count),
        are_over=np.zeros(count, np.int64),
        last_start=np.array([(0, -1, 0)], START),
        last_state=np.zeros(lanes.variables),
        sample=new_sample(0, 0),
        episodes=settings.episodes,
        max_steps=settings.max_steps,
        optional_episodes=settings.multiple_episodes == "optional",
    )


def taped_policy(machine: Machine, genome: Genome) -> TapedPolicy | None:
    """The tape for every tree of this one's shape, if it can have one."""
    if len(genome) > MAX_TAPED_NODES or not IS_TAPED[genome["op"]].all():
        return None
    model, flow = machine.model, ControllerDataflow(machine.assembler.quick)
    nodes = np.flatnonzero(genome["op"] == op.CONSTANT)
    slots = [Binding("constant") for _ in nodes]
    unplaced = iter(slots)

    def with_variables(node: Node) -> Node:
        if node.code == op.CONSTANT:
            return Node(op.VARIABLE, next(unplaced))
        args = [with_variables(arg) for arg in node.args]
        # With the weight last, terms share their products, and the weight joins the sum.
        is_term = flow.quick and node.code == op.MULTIPLY and node.args[0].code == op.CONSTANT
        return node.with_args(args[1:] + args[:1] if is_term else args)

    flow.values = {slot: flow.input(slot) for slot in slots}
    flow.values |= {index: flow.input(name) for index, name in enumerate(model.definition.observed)}
    flow.failure = flow.input(FAILURE)
    action: Any = flow.run(with_variables(from_genome(genome)))
    if model.controls:
        pairs = zip(action, model.controls, strict=True)
        action = [flow.apply(op.CLIP, value, bounds.low, bounds.high) for value, bounds in pairs]
    if flow.cells or MAY_FAIL[genome["op"]].any():  # else ordinary numbers cannot overflow
        flow.check_overflow()
    cells = flow.next_values()
    assembler = machine.assembler.extended([*slots, *cells])
    outputs = dict(
        zip(model.definition.inputs, action if model.controls else [action], strict=True)
    )
    tape = assembler.assemble(flow.signals, {**outputs, **cells, FAILURE: flow.failure})
    registers = np.array([assembler.registers[slot] for slot in slots], np.int64)
    memory = [(assembler.registers[variable], *facts) for variable, *facts in flow.cells.values()]
    policy = Policy(tape, nodes, registers, memory=np.array(memory, TAPED_CELL))
    own = {n: row for n, row in assembler.constants.items() if n not in machine.assembler.constants}
    return TapedPolicy(policy, own, assembler.count)
