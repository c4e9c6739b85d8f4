"""Pieces of SQL that every dialect spells alike."""

from collections.abc import Callable

GROUP = 100  # operands of one sum or call: SQLite takes 127 arguments, and trees 1,000 deep

Step = dict[str, str]  # a SELECT's columns: each one's name and expression


def carried(*names: str) -> Step:
    """Columns that a step passes on as they are."""
    return {name: name for name in names}


def literal(value: float) -> str:
    """SQLite can misread a number of fewer digits, and DuckDB reads one without `e` as decimal."""
    digits = f"{value:.17g}"
    return digits if "e" in digits else f"{digits}e0"


def double(expression: str) -> str:
    return f"CAST({expression} AS DOUBLE PRECISION)"


def one_if(condition: str) -> str:
    return f"CASE WHEN {condition} THEN 1 ELSE 0 END"


def added(operands: list[str]) -> str:
    return _grouped(operands, lambda group: f"({' + '.join(group).replace('+ -', '- ')})")


def call(function: str, operands: list[str], comma: str = ", ") -> str:
    return _grouped(operands, lambda group: f"{function}({comma.join(group)})")


def _grouped(operands: list[str], join: Callable[[list[str]], str]) -> str:
    """A shallow tree. A lone operand stays bare: SQLite's `max` of one would be an aggregate."""
    while len(operands) > 1:
        groups = (operands[start : start + GROUP] for start in range(0, len(operands), GROUP))
        operands = [join(group) if group[1:] else group[0] for group in groups]
    return operands[0]
