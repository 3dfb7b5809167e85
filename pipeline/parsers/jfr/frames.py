"""Stack traces and classes by their names in Java."""

from pipeline.parsers.java_names import class_name_of
from pipeline.parsers.jfr.chunk import JfrChunk
from pipeline.parsers.masking import clip

UNKNOWN = "[unknown]"
TRUNCATED = "[truncated]"
JDK_PACKAGES = ("java.", "javax.", "jdk.", "sun.", "com.sun.")


class FrameNames:
    """Of one chunk, since each numbers its constants anew."""

    def __init__(self, chunk: JfrChunk) -> None:
        self._chunk = chunk
        self._methods: dict[object, str] = {}

    def frames(self, trace: object) -> list[str]:
        """Innermost first. JFR keeps 64 by default, and the last of those is no real root."""
        stack = self._chunk.get(trace)
        frames = [self._method(frame["method"]) for frame in stack.get("frames", ())]
        return [*frames, TRUNCATED] if stack.get("truncated") else frames

    def own_method(self, trace: object) -> str | None:
        """The first frame outside the JDK, or else the first. None for JFR's own work."""
        frames = self.frames(trace)
        own = (frame for frame in frames if "." in frame and not frame.startswith(JDK_PACKAGES))
        is_recorder = any(frame.startswith("jdk.jfr.") for frame in frames)
        return next(own, frames[0] if frames and not is_recorder else None)

    def class_name(self, constant: object) -> str:
        return class_name_of(str(self._chunk.get(constant).get("name") or ""))

    def _method(self, constant: object) -> str:
        if constant not in self._methods:
            method = self._chunk.get(constant)
            owner, name = self.class_name(method.get("type")), clip(str(method.get("name") or ""))
            # async-profiler gives a native function its library in place of a class.
            is_java = owner and not owner.endswith(".so") and ".so." not in owner
            self._methods[constant] = f"{owner}.{name}" if is_java else name or UNKNOWN
        return self._methods[constant]
