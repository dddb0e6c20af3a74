"""The rule of `learning/q_lambda.py` in C, on fixed arrays. Tests hold the two to the same bits.

Every qstate has a place for a trace here, so that a decision takes a bounded time.
"""

import math
import textwrap
from collections.abc import Callable, Sequence
from itertools import accumulate

from sexp_rgp.randomness import AGENT, GOLDEN_GAMMA, MIX_1, MIX_2
from sexp_rgp.settings import Settings
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.worlds.world import HUGE

FUNCTIONS = {
    "q_mix": f"""
/* SplitMix64 */
static uint64_t q_mix(uint64_t bits)
{{
    bits = (bits ^ (bits >> 30)) * {int(MIX_1):#x}ULL;
    bits = (bits ^ (bits >> 27)) * {int(MIX_2):#x}ULL;
    return bits ^ (bits >> 31);
}}
""",
    "q_next_bits": f"""
static uint64_t q_next_bits(q_table *table)
{{
    table->stream += {int(GOLDEN_GAMMA):#x}ULL;
    return q_mix(table->stream);
}}
""",
    "q_below": """
static int q_below(q_table *table, int count)
{
    return (int) (((q_next_bits(table) >> 32) * (uint64_t) count) >> 32);
}
""",
    "q_clear": f"""
static void q_clear(q_table *table, uint64_t seed)
{{
    table->stream = q_mix(q_mix(seed) + {AGENT + 1} * {int(GOLDEN_GAMMA):#x}ULL) >> 1;
    for (int sap = 0; sap < Q_FIRST_SAP[Q_QSTATES]; sap++) {{
        table->values[sap] = 0.0;
    }}
    for (int qstate = 0; qstate < Q_QSTATES; qstate++) {{
        table->qstates[qstate].visits = 0;
    }}
    table->reward = table->discount = table->decay = 0.0;
}}
""",
    "q_begin_episode": """
static void q_begin_episode(q_table *table)
{
    for (int qstate = 0; qstate < Q_QSTATES; qstate++) {
        table->qstates[qstate].sap = Q_NONE;
    }
    table->waiting = Q_NONE;
}
""",
    "q_best_value": """
static double q_best_value(const q_table *table, int qstate)
{
    double highest = table->values[Q_FIRST_SAP[qstate]];
    for (int sap = Q_FIRST_SAP[qstate] + 1; sap < Q_FIRST_SAP[qstate + 1]; sap++) {
        highest = table->values[sap] > highest ? table->values[sap] : highest;
    }
    return highest;
}
""",
    "q_learn": """
/* Every pair with a trace moves by alpha * delta * e(s, a). Then the traces decay. */
static void q_learn(q_table *table, int next_qstate)
{
    if (table->waiting == Q_NONE) {
        return;
    }
    const double next_value = next_qstate == Q_NONE ? 0.0 : q_best_value(table, next_qstate);
    const double target = table->reward + table->discount * next_value;
    const double change = Q_ALPHA * (target - table->values[table->qstates[table->waiting].sap]);
    for (int qstate = 0; qstate < Q_QSTATES; qstate++) {
        const int sap = table->qstates[qstate].sap;
        if (sap != Q_NONE) {
            table->values[sap] += change * table->qstates[qstate].eligibility;
            table->qstates[qstate].eligibility *= table->decay;
        }
    }
}
""",
    "q_pick": """
/* At random in a free trial or to explore; else the best option, or any of the equal best. */
static int q_pick(q_table *table, int qstate)
{
    const double *values = &table->values[Q_FIRST_SAP[qstate]];
    const int options = Q_FIRST_SAP[qstate + 1] - Q_FIRST_SAP[qstate];
    if (options == 1) {
        return 0;
    }
    if (table->qstates[qstate].visits < Q_FREE_TRIALS) {
        table->qstates[qstate].visits++;
        return q_below(table, options);
    }
    if (Q_EPSILON != 0 && (int64_t) (q_next_bits(table) >> 11) < Q_EPSILON) {
        return q_below(table, options);
    }
    const double highest = q_best_value(table, qstate);
    int ties = 0;
    for (int option = 0; option < options; option++) {
        ties += values[option] == highest;
    }
    int skip = ties > 1 ? q_below(table, ties) : 0;
    for (int option = 0; option < options; option++) {
        if (values[option] == highest && skip-- == 0) {
            return option;
        }
    }
    return 0;
}
""",
    "q_decide": """
/* Learn from having reached this qstate, then pick one of its options. */
static int q_decide(q_table *table, int qstate)
{
    q_learn(table, qstate);
    const int option = q_pick(table, qstate);
    table->qstates[qstate].sap = Q_FIRST_SAP[qstate] + option;
    table->qstates[qstate].eligibility = 1.0;
    table->waiting = qstate;
    table->reward = 0.0;
    table->discount = table->decay = 1.0;
    return option;
}
""",
    "q_reinforce": """
static void q_reinforce(q_table *table, double reward)
{
    table->reward += table->discount * reward;
    table->discount *= Q_GAMMA;
    table->decay *= Q_GAMMA * Q_LAMBDA;
}
""",
    "q_end_episode": """
/* A time-out is no true end, so the last qstate stands for what follows. */
static void q_end_episode(q_table *table, int terminated)
{
    q_learn(table, terminated ? Q_NONE : table->waiting);
    table->waiting = Q_NONE;
}
""",
}
NAMES = frozenset([*FUNCTIONS, "q_table"])

# The interpreter's limit on a reward, where a double can be that large.
LIMIT_REWARD = [
    "#if DBL_MAX_10_EXP > 100",
    f"value = value < -{HUGE} ? -{HUGE} : value > {HUGE} ? {HUGE} : value;",
    "#endif",
]


def qtable_type(tag: str, options: Sequence[int], real: str) -> str:
    return f"""\
/* What the choices have learned, and the update that is waiting. */
struct {tag} {{
    uint64_t stream; /* of random numbers */
    {real} values[{sum(options)}]; /* Q(s, a): the options of each choice in turn */
    struct {{
        {real} eligibility;
        int32_t visits; /* as far as the last free trial */
        int sap; /* the place among `values` of the option with a trace, if there is one */
    }} qstates[{len(options)}];
    {real} reward, discount, decay; /* since the last decision */
    int waiting; /* the qstate of that decision */
}};"""


def constants(
    tag: str, options: Sequence[int], settings: Settings, define: Callable[[str, float], str]
) -> dict[str, str]:
    """What the functions need, by the word that shows the need."""
    if settings.backup_every:
        raise RgpError(
            f"C cannot learn with `backup_every` = {settings.backup_every}, since full backups"
            " need a table that grows; set it to 0, or export to Python"
        )
    firsts = ", ".join(map(str, accumulate(options, initial=0)))
    table = f"static const int Q_FIRST_SAP[] = {{{firsts}}};"
    learning = [
        "/* Q(lambda) with replacing traces and free trials. Each choice is one qstate. */",
        f"typedef struct {tag} q_table;",
        f"static const int Q_QSTATES = {len(options)}, Q_NONE = -1;",
        *textwrap.wrap(table, 96, subsequent_indent="    "),
        define("Q_ALPHA", settings.alpha),
        define("Q_GAMMA", settings.gamma),
        define("Q_LAMBDA", settings.lambda_),
    ]
    # As a whole number, epsilon explores on the same draws in any precision.
    epsilon = f"{math.ceil(settings.epsilon * 2**53)}LL; /* {settings.epsilon} * 2^53 */"
    picking = [
        f"static const int32_t Q_FREE_TRIALS = {settings.free_trials};",
        f"static const int64_t Q_EPSILON = {epsilon}",
    ]
    return {"q_table": "\n".join(learning), "Q_EPSILON": "\n".join(picking)}
