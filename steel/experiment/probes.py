"""Plotting the inside of a controller: the kernel records each such part of a formula, and the formula reads that."""

from typing import Any

from steel.simulation.expression import CONTROL, Expr, formula


def _is_inside(node: Expr) -> bool:
    return node.op in CONTROL or (node.op == "output" and node.data[0] == "gravity")


def probed(expr: Expr, watched: list[Expr]) -> Expr:
    """The formula as it reads a run. The parts that must be recorded for it join `watched`."""
    outermost, waiting = {}, [expr]
    while waiting:
        if id(node := waiting.pop()) not in outermost:
            outermost[id(node)] = _is_inside(node)
            waiting.extend(() if _is_inside(node) else node.args)

    def reading(node: Expr) -> Expr | None:
        if not outermost.get(id(node)):
            return None
        if not any(node is known for known in watched):
            watched.append(node)
        return Expr("output", formula(-1 - [node is known for known in watched].index(True)), data=("commands",))

    return expr.rewritten(reading)


def probe_rows(rows: list[dict[str, Any]], watched: list[list[Expr]]) -> None:
    """Do that in place to curves, bands or readouts, with a list for each variant."""
    for row in rows:
        for part in (row, *row.get("outcomes", ())):
            part |= {key: probed(x, watched[row["variant"]]) for key, x in part.items() if isinstance(x, Expr)}
