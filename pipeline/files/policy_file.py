"""Reads and checks the policy file."""

from pathlib import Path
from typing import Any

import msgspec
import yaml

from pipeline.analysis.diagnosis.thresholds import Thresholds
from pipeline.analysis.diagnosis.wording import SENTENCES
from pipeline.analysis.objectives import Objective
from pipeline.analysis.policy import PolicyRule
from pipeline.errors import UserError, did_you_mean

MAX_BYTES = 1_000_000  # as much as a ConfigMap holds
MAX_RULES = 2000
CODES = (*SENTENCES, "inconsistent-jstat")


class _Document(msgspec.Struct, forbid_unknown_fields=True):
    rules: list[PolicyRule]


class _TextLoader(yaml.BaseLoader):
    """Every value stays text, so that the app `no` is not false and `1.10` is not 1.1."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        names = set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if key.value in names:
                raise yaml.MarkedYAMLError(
                    None, None, f"'{key.value}' is given twice", key.start_mark
                )
            names.add(key.value)
        return super().construct_mapping(node, deep)


def policy_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UserError(f"Can't read the policy file {path}. {error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise UserError(f"The policy file {path} is over the limit of 1 MB.")
    return content


def policy_rules(content: bytes, path: Path) -> list[PolicyRule]:
    try:
        document = yaml.load(content, _TextLoader)
        if document is None:
            raise UserError("It is empty. To have no rules, write: rules: []")
        rules = msgspec.convert(document, _Document).rules
        if len(rules) > MAX_RULES:
            raise UserError(f"It has more than {MAX_RULES:,} rules.")
        for number, rule in enumerate(rules, 1):
            _check(number, rule)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UserError(f"Bad policy file {path}, at line {line}: {error.problem}.") from None
    except (yaml.YAMLError, msgspec.ValidationError, RecursionError, UserError) as error:
        raise UserError(f"Bad policy file {path}. {error}") from None
    return rules


def _check(number: int, rule: PolicyRule) -> None:
    try:
        Thresholds().changed(rule.thresholds)
        for text in rule.require:
            Objective.parse(text)
        for code in (mute.code for mute in rule.mute):
            if code not in CODES:
                raise UserError(f"No finding has the code '{code}'.{did_you_mean(code, CODES)}")
    except UserError as error:
        raise UserError(f"In rule {number}: {error}") from None
