"""Full backups (Downing's equation 4): sweeps over the transitions that an agent has counted."""

from sexp_rgp.learning.qtable import NONE, QTable, best_value


def count_transition(table: QTable, next_qstate: int) -> None:
    """Note where the waiting decision led, and with what reward."""
    status = table.status[0]
    sap = table.saps[status["sap"]]
    index = sap["transition"]
    while index != NONE and table.transitions[index]["qstate"] != next_qstate:
        index = table.transitions[index]["next"]
    if index == NONE:
        index = status["transitions"]
        status["transitions"] += 1
        new = table.transitions[index]
        new["qstate"], new["next"] = next_qstate, sap["transition"]
        new["count"], new["rewards"], new["discounts"] = 0, 0.0, 0.0
        sap["transition"] = index
    transition = table.transitions[index]
    transition["count"] += 1
    transition["rewards"] += status["reward"]
    transition["discounts"] += status["discount"]


def sweep(table: QTable) -> None:
    """Equation 4 for every pair at once: each reads the values from before the sweep."""
    for qstate in range(table.status[0]["qstates"]):
        table.qstates[qstate]["backed_up"] = best_value(table, qstate)
    for sap in range(table.status[0]["saps"]):
        total, count = 0.0, 0
        index = table.saps[sap]["transition"]
        while index != NONE:
            transition = table.transitions[index]
            total += transition["rewards"]
            if transition["qstate"] != NONE:
                total += transition["discounts"] * table.qstates[transition["qstate"]]["backed_up"]
            count += transition["count"]
            index = transition["next"]
        if count > 0:
            table.saps[sap]["value"] = total / count
