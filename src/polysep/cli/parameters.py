"""An estimator's parameters as options, read from the estimator itself: `--max-planes 4`."""

import ast
import difflib
import inspect
import re
from collections.abc import Mapping
from typing import Annotated, Any

import typer

import polysep

ESTIMATORS = {
    "maxmin": "MaxMinClassifier",
    "linear": "LinearClassifier",
    "quadratic": "QuadraticClassifier",
}
# With these, options that a command does not declare reach it among its arguments.
OPEN_ENDED = {"ignore_unknown_options": True}
ModelKind = Annotated[
    str, typer.Option("--model", metavar="|".join(ESTIMATORS), help="The kind of surface.")
]
ListParameters = Annotated[
    bool, typer.Option("--parameters", help="List the model's own options, such as --max-planes.")
]
_SWITCHES = "verbose", "curves"  # the options that may be true or false
_WORDS = {"none": None, "true": True, "false": False}


def estimator_type(kind: str) -> Any:
    if kind not in ESTIMATORS:
        raise ValueError(
            f"--model takes {', '.join(ESTIMATORS)}, not {kind!r}; a saved model goes before DATA."
        )
    return getattr(polysep, ESTIMATORS[kind])


def describe(kind: str) -> str:
    """The estimator's own account of its parameters, with each name written as an option."""
    estimator = estimator_type(kind)
    section = re.split(r"\w+\n-{3,}\n", inspect.getdoc(estimator) or "")[1].rstrip()
    text = re.sub(r"(?m)^(\w[\w, ]*?)(?: : (.*))?$", _as_options, section)
    defaults = (f"{_option(name)} {value}" for name, value in estimator().get_params().items())
    return f"{text}\n\nDefaults: {', '.join(defaults)}.\nLists and dicts are written as in Python."


def _as_options(match: re.Match[str]) -> str:
    return f"{', '.join(map(_option, match[1].split(', ')))}  {match[2] or ''}".rstrip()


def _option(name: str) -> str:
    return "--" + name.replace("_", "-")


def split(words: list[str]) -> tuple[list[str], dict[str, Any]]:
    """The paths among a command's words, and the values of its undeclared options."""
    paths, values, rest = [], {}, words[::-1]
    while rest:
        word = rest.pop()
        if not word.startswith("--"):
            paths.append(word)
            continue
        name, equals, text = word[2:].partition("=")
        if not equals:
            is_flag = name == "verbose" or not rest or rest[-1].startswith("--")
            text = "true" if is_flag else rest.pop()
        values[name.replace("-", "_")] = _value(text)
    return paths, values


def _value(text: str) -> Any:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        return text


def configured(kind: str, values: Mapping[str, Any]) -> Any:
    """The estimator with these parameters. It checks their values itself, in `fit`."""
    estimator = estimator_type(kind)()
    known = estimator.get_params()
    for name, value in values.items():
        if name not in known:
            close = difflib.get_close_matches(name, known, 1, 0.8)
            raise ValueError(
                f"There is no option {_option(name)} for --model {kind}: "
                + (
                    f"did you mean {_option(close[0])}?"
                    if close
                    else "see --help and --parameters."
                )
            )
        if isinstance(value, bool) and name not in _SWITCHES:
            raise ValueError(f"{_option(name)} needs a value.")
        if name == "random_state" and not (value is None or (type(value) is int and value >= 0)):
            raise ValueError(f"--random-state takes an integer from 0, not {value!r}.")
    return estimator.set_params(**values)


def match_classes(estimator: Any, labels: Mapping[Any, str]) -> None:
    """`--class-weight` may name a class by its value or by its spelling."""
    if isinstance(weights := estimator.class_weight, dict):
        classes = {text: label for label in labels for text in (str(label), labels[label])}
        if strangers := sorted(set(map(str, weights)) - set(classes)):
            raise ValueError(f"--class-weight names {strangers[0]!r}, which is not a class.")
        estimator.class_weight = {classes[str(key)]: weight for key, weight in weights.items()}
