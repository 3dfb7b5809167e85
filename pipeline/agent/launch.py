"""What a JVM's command line and environment say: its options, and the name of its app."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath

from pipeline.model.labels import UNKNOWN

_LABELS = ("app", "role", "env", "jvm", "app_version")
_OF_OPENJ9 = ("IBM_JAVA_OPTIONS", "OPENJ9_JAVA_OPTIONS")  # Liberty turns on its GC log by these
VARIABLES = frozenset(
    {"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS", *_OF_OPENJ9, "HOSTNAME"}
    | {"KUBERNETES_SERVICE_HOST", *(f"GCSTREAM_{label.upper()}" for label in _LABELS)}
)

_TAKES_A_VALUE = re.compile(
    r"-cp|-classpath|-p|--(?:class-path|(?:upgrade-)?module-path|(?:add|limit)-modules|source"
    r"|add-(?:opens|exports|reads)|patch-module|enable-native-access)"
)
# -Dpassword="two words", in JAVA_TOOL_OPTIONS
_QUOTED_OPTION = re.compile(r"""(?:"[^"]*+"?|'[^']*+'?|[^\s"'])++""")
_QUOTES = re.compile(r"""(["'])(.*?)(?:\1|\Z)""", re.DOTALL)
_APP_PROPERTIES = ("spring.application.name", "otel.service.name", "app.name", "app")
_NAME = re.compile(r"\w[\w.+-]{0,99}", re.ASCII)
# shop-1.4.2-SNAPSHOT.jar
_JAR_ENDING = re.compile(r"(?:[-_]v?\d+\.\d.*)?\.[jw]ar$")
# shop-7d4b9c8f6d-x2x9z of a Deployment, shop-x2x9z of a DaemonSet, shop-0 of a StatefulSet
_POD_ENDING = re.compile(r"(?:-[b-df-hj-np-tv-xz24-9]{6,10})?-[b-df-hj-np-tv-xz24-9]{5}$|-\d+$")


@dataclass(frozen=True)
class Launch:
    options: tuple[str, ...] = ()  # of the JVM, not of the application; the last one wins
    main: str | None = None  # the jar, class, module or source file

    def property(self, name: str) -> str | None:
        prefix = f"-D{name}="
        given = (o.removeprefix(prefix) for o in reversed(self.options) if o.startswith(prefix))
        return next(given, None)


def launch_of(words: Sequence[str], environment: Mapping[str, str]) -> Launch:
    options = _options_in(environment, "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS")
    rest, main = iter(words[1:]), None
    for word in rest:
        if _TAKES_A_VALUE.fullmatch(word):
            next(rest, None)
        elif word.startswith("--module="):
            main = word.removeprefix("--module=")
            break
        elif word.startswith("-"):
            options.append(word)
        elif word.startswith("@"):
            # The file may name the main class, and then the next word is an argument.
            options += (later for later in rest if later.startswith("-X"))
        else:
            main = word
            break
    # Another launcher's first argument could be anything, even a password.
    launcher = PurePath(words[0]).name
    options += _options_in(environment, "_JAVA_OPTIONS")
    return Launch(tuple(options), main if launcher == "java" else launcher)


def openj9_options(environment: Mapping[str, str]) -> list[str]:
    return _options_in(environment, *_OF_OPENJ9)


def _options_in(environment: Mapping[str, str], *variables: str) -> list[str]:
    quoted = (o for name in variables for o in _QUOTED_OPTION.findall(environment.get(name, "")))
    return [_QUOTES.sub(r"\2", option) for option in quoted]


def given_label(launch: Launch, environment: Mapping[str, str], label: str) -> str | None:
    """As in -Dgcstream.role=api, or GCSTREAM_ROLE=api in the JVM's environment."""
    names = launch.property(f"gcstream.{label}"), environment.get(f"GCSTREAM_{label.upper()}")
    return _first_name(*names)


def pod_name(environment: Mapping[str, str]) -> str | None:
    is_pod = "KUBERNETES_SERVICE_HOST" in environment
    return _first_name(environment.get("HOSTNAME")) if is_pod else None


def app_name(launch: Launch, environment: Mapping[str, str], pod: str | None) -> str:
    names = (
        given_label(launch, environment, "app"),
        *map(launch.property, _APP_PROPERTIES),
        pod and _POD_ENDING.sub("", pod),
        launch.main and _main_name(launch.main),
    )
    return _first_name(*names) or UNKNOWN


def _main_name(main: str) -> str:
    name = PurePath(main).name
    if name.endswith((".jar", ".war")):
        return _JAR_ENDING.sub("", name)
    package, _, simple = name.removesuffix(".java").rpartition(".")
    # Too many apps have a class of these names.
    return name if package and simple in ("Main", "App", "Application", "Server") else simple


def _first_name(*names: str | None) -> str | None:
    """A value with a space, a colon or an @ is no name, and may be a URL with a login."""
    return next((name for name in names if name and _NAME.fullmatch(name)), None)
