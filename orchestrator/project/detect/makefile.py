"""Reads a Makefile's plain variables and rules. What needs more of Make stays as it is written."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from orchestrator.support.frozen import frozen

_CONTINUATION = re.compile(r"[ \t]*\\\n\s*")
_CONDITIONAL = re.compile(r"^ *(ifn?eq|ifn?def|else|endif)\b.*", re.MULTILINE)
_ASSIGNMENT = re.compile(r"^ *(?:export +)?(\w+)[ \t]*([:?+]*)=[ \t]*(.*)", re.MULTILINE)
_RULE = re.compile(r"^([^\s:=][^:=\n]*)::?(?![:=])([^;\n]*);?(.*(?:\n+\t.*)*)", re.MULTILINE)
_VARIABLE = re.compile(r"(?<!\$)\$[({](\w+)[)}]")
_FUNCTION_CALL = re.compile(r"\$[({]\w+[\s:]")
_WORD = re.compile(r"(?:\$\((?:[^()]|\([^()]*\))*\)|\S)+")
_MOST_EXPANSIONS = 8  # a variable may name itself

_QUOTED = re.compile(r"\"[^\"]*\"|'[^']*'")
_COMPILER = r"\S*(nvcc|\+\+|cc)(-[\d.]+)?|\S*clang|\$[({](NVCC|CXX|CC|LINK\.\w+)[)}]"
_BUILD_COMMAND = re.compile(
    rf"({_COMPILER}|echo|printf|mkdir|rm|cp|mv|ln|ar|cd|touch|\$\(RM\))(\s|$)"
    r"|(make|\$[({]MAKE[)}])(\s+-C\s*\S+)?(\s+all)?$"  # another Makefile's default goal
    r"|(?=.*\s-o\s).*(\.(cu|cpp|cc|c|o)\b|\$[<^])"  # a compiler by another name
)
_GENERATED_FILE = re.compile(r"\.(h|cuh|hpp|cu|cpp|c|o|a|so)$")
_MAKES_NO_PROGRAM = re.compile(r"\s-(c|dc|shared|lib|ptx)\b")
_OUTPUT = re.compile(r"\s-o\s*([^\s;&]+)")
_PROGRAM_SUFFIXES = ("", ".out", ".x", ".bin", ".exe")

RECIPE_PREFIXES = "@-+ "
GOOGLETEST = re.compile("gtest|gmock")


@frozen
class Rule:
    """All that a Makefile says about one target."""

    prerequisites: tuple[str, ...] = ()
    recipe: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return " ".join(self.prerequisites + self.recipe)


class Makefile:
    """The variables and rules in a Makefile's text."""

    def __init__(self, text: str) -> None:
        # Both branches of a conditional count, so that no test is overlooked.
        self.text = _CONDITIONAL.sub("", _CONTINUATION.sub(" ", text))
        self.variables: dict[str, str] = {}
        self.rules: dict[str, Rule] = {}
        for name, operator, value in _ASSIGNMENT.findall(self.text):
            self._assign(name, operator, value)
        for targets, prerequisites, recipe in _RULE.findall(self.text):
            self._add_rule(targets, prerequisites, recipe)

    @property
    def default_goal(self) -> str:
        for target in self.rules:
            is_special_or_pattern = re.match(r"\.\w|.*%", target)
            if not is_special_or_pattern:
                return target
        return ""

    def test_lines(self, target: str) -> list[str]:
        """The recipe lines that do more than build, of a target and of all that it needs."""
        lines = []
        for name in self._needed_by(target):
            if _GENERATED_FILE.search(name):
                continue
            for line in self._rule(name).recipe:
                if not _only_builds(line):
                    lines.append(line)
        return lines

    def programs(self, target: str) -> list[str]:
        """The programs that making a target links."""
        outputs = []
        for name in self._needed_by(target):
            rule = self._rule(name)
            links = [line for line in rule.recipe if not _MAKES_NO_PROGRAM.search(line)]
            outputs += _OUTPUT.findall(" ".join(links))
            if name != target and not rule.text:
                outputs.append(name)  # left to a pattern rule or a built-in one
        programs = []
        for output in outputs:
            program = os.path.normpath(output)
            if re.fullmatch(r"[\w./-]+", output) and Path(program).suffix in _PROGRAM_SUFFIXES:
                programs.append(program)
        return list(dict.fromkeys(programs))

    def build_goals(self, target: str, ancestors: tuple[str, ...] = ()) -> Iterator[str]:
        """The most of a target that can be made with no test running, as a build has no GPU."""
        if not self.test_lines(target):
            yield target
        elif target not in ancestors:
            for prerequisite in self._rule(target).prerequisites:
                yield from self.build_goals(prerequisite, (*ancestors, target))

    def links_googletest(self, program: str) -> bool:
        writes_program = re.compile(rf"-o\s*{re.escape(program)}(\s|$)")
        own_rules = []
        pattern_rules = []
        for target, rule in self.rules.items():
            if writes_program.search(rule.text):
                own_rules.append(rule)
            if "%" in target and "." not in target:
                pattern_rules.append(rule)
        return any(GOOGLETEST.search(rule.text) for rule in own_rules or pattern_rules)

    def _assign(self, name: str, operator: str, value: str) -> None:
        earlier = self.variables.get(name, "")
        if operator == "+":
            self.variables[name] = f"{earlier} {value}".strip()
        else:
            self.variables[name] = earlier or value.strip()

    def _add_rule(self, targets: str, prerequisites: str, recipe: str) -> None:
        sets_a_variable = "=" in re.sub(r"\$\(.*\)", "", prerequisites)
        if sets_a_variable:
            return
        needed = []
        if "%:" not in prerequisites:  # those of a static pattern rule are only patterns
            needed = self._words(prerequisites.replace("|", " "))
        for target in self._words(targets):
            lines = self._expand(recipe).replace("$@", target).splitlines()
            commands = filter(None, map(str.strip, lines))
            earlier = self._rule(target)
            self.rules[target] = Rule(
                prerequisites=(*earlier.prerequisites, *needed),
                recipe=(*earlier.recipe, *commands),
            )

    def _expand(self, text: str) -> str:
        for _ in range(_MOST_EXPANSIONS):
            text = _VARIABLE.sub(self._value_of, text)
        return text

    def _value_of(self, reference: re.Match[str]) -> str:
        value = self.variables.get(reference[1])
        if value is None or _FUNCTION_CALL.search(value):
            return reference[0]
        return value

    def _words(self, text: str) -> list[str]:
        return _WORD.findall(self._expand(text))

    def _rule(self, target: str) -> Rule:
        return self.rules.get(target, Rule())

    def _needed_by(self, target: str) -> list[str]:
        """The target, and all that it needs, directly or not."""
        names = [target]
        for name in names:  # grows as it is read
            for prerequisite in self._rule(name).prerequisites:
                if prerequisite not in names:
                    names.append(prerequisite)
        return names


def _only_builds(recipe_line: str) -> bool:
    unquoted = _QUOTED.sub("''", recipe_line.lstrip(RECIPE_PREFIXES))
    commands = filter(None, map(str.strip, re.split(r"&&|;", unquoted)))
    return all(map(_BUILD_COMMAND.match, commands))
