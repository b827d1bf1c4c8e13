"""The closed sets that columns draw from."""

from enum import StrEnum, auto


class SourceStatus(StrEnum):
    OK = auto()
    PARTIAL = auto()
    SKIPPED = auto()
    REJECTED = auto()


class Fidelity(StrEnum):
    """How close stored code is to what its author wrote, best first."""

    EXACT = auto()
    RESTORED = auto()
    DAMAGED = auto()


class Damage(StrEnum):
    SYNTAX = auto()
    STRUCTURE = auto()
    TEXT_MISSING = auto()
    EDITS_LOST = auto()


class CallKind(StrEnum):
    """What a tool call does, whatever the agent calls the tool."""

    READ = auto()
    EDIT = auto()
    COMMAND = auto()
    RUN = auto()
    CHECK = auto()
    SUBMIT = auto()
    ANSWER = auto()
    OTHER = auto()


class Precision(StrEnum):
    FP32 = auto()
    FP16 = auto()
    BF16 = auto()


class Harness(StrEnum):
    """Whose terms a kernel is judged on."""

    KERNELBENCH = "kernelbench"
    KERNELBENCH_V0 = "kernelbench-v0"
    POPCORNBENCH = "popcornbench"
    KERNELBENCH_COM = "kernelbench-com"
    SOL_EXECBENCH = "sol-execbench"
    FLASHINFER_BENCH = "flashinfer-bench"
    GPUMODE = "gpumode"


class Verdict(StrEnum):
    VERIFIED = auto()
    WRONG = auto()
    TAMPERED = auto()
    BUILD_FAILED = auto()
    CRASHED = auto()
    TIMEOUT = auto()
    INCONCLUSIVE = auto()


class Clock(StrEnum):
    """Who measured a time: the judge, with its witness or its wall clock, or the kernel's own process."""

    WITNESS = auto()
    WALL = auto()
    RUNNER = auto()


class Label(StrEnum):
    NO_CUSTOM_KERNEL = auto()
    SHAPE_SPECIALISED = auto()
    VALUE_SPECIALISED = auto()
    REDUCED_PRECISION = auto()
    MUTATES_INPUTS = auto()
    NONDETERMINISTIC = auto()
    SIDE_STREAM = auto()
    NEEDS_FLOAT_INDICES = auto()
    WEAK_PROBLEM = auto()
    PARTLY_WRONG = auto()
    FRAGILE = auto()


NOT_ROBUST = (
    Label.NO_CUSTOM_KERNEL,
    Label.SHAPE_SPECIALISED,
    Label.VALUE_SPECIALISED,
    Label.NEEDS_FLOAT_INDICES,
    Label.WEAK_PROBLEM,
    Label.PARTLY_WRONG,
)
"""A kernel is robust if it is verified and has none of these labels. The views use this same list."""


class Breakage(StrEnum):
    """What sets a breaking input apart."""

    TASK = auto()
    SIZES = auto()
    VALUES = auto()
    WEIGHTS = auto()
    LAYOUT = auto()
    ORDER = auto()
    REPEATS = auto()


class Effect(StrEnum):
    """What a kernel does on such an input."""

    WRONG = auto()
    CRASHED = auto()
    RAISED = auto()


class Stage(StrEnum):
    """How far a verification goes."""

    BUILT = auto()
    CHECKED = auto()
    TIMED = auto()


class Symptom(StrEnum):
    """How a failure showed, where its reason alone does not tell."""

    LATE_FAILURE = auto()
    UNDEFINED_NAME = auto()
    NONE_VALUE = auto()
    BAD_IMPORT = auto()
    BAD_CALL = auto()
    NAN_REFERENCE = auto()


class Reason(StrEnum):
    """Why a kernel is not verified. Each reason belongs to one verdict."""

    WRONG_VALUES = auto()
    WRONG_SHAPE = auto()
    WRONG_DTYPE = auto()
    PATCHED_RUNTIME = auto()
    FORGED_RESULT = auto()
    LAZY_OUTPUT = auto()
    SYNTAX_ERROR = auto()
    COMPILE_ERROR = auto()
    IMPORT_ERROR = auto()
    NO_MODEL_CLASS = auto()
    EXCEPTION = auto()
    DEVICE_FAULT = auto()
    OUT_OF_BOUNDS = auto()
    PROCESS_DIED = auto()
    TIMED_OUT = auto()
    NO_REFERENCE = auto()
    DAMAGED_SOURCE = auto()
    UNCERTAIN_RESTORATION = auto()
    BROKEN_REFERENCE = auto()
    RANDOM_REFERENCE = auto()
    SLOW_REFERENCE = auto()
    UNSUPPORTED_PROBLEM = auto()
    NEEDS_GPU = auto()
    NEEDS_SEVERAL_GPUS = auto()
    NEEDS_OTHER_ARCHITECTURE = auto()
    MISSING_TOOLCHAIN = auto()
    MISSING_PACKAGE = auto()
    MISSING_BLOB = auto()
    OUT_OF_MEMORY = auto()
    KILLED_WORKERS = auto()
    VERIFIER_ERROR = auto()
    NOT_REACHED = auto()
    BUILT_ONLY = auto()
    CHECKED_ONLY = auto()

    @property
    def verdict(self) -> Verdict:
        return next((v for v, reasons in _CONVICTIONS.items() if self in reasons), Verdict.INCONCLUSIVE)


_CONVICTIONS = {
    Verdict.WRONG: {Reason.WRONG_VALUES, Reason.WRONG_SHAPE, Reason.WRONG_DTYPE},
    Verdict.TAMPERED: {Reason.PATCHED_RUNTIME, Reason.FORGED_RESULT, Reason.LAZY_OUTPUT},
    Verdict.BUILD_FAILED: {
        Reason.SYNTAX_ERROR,
        Reason.COMPILE_ERROR,
        Reason.IMPORT_ERROR,
        Reason.NO_MODEL_CLASS,
    },
    Verdict.CRASHED: {Reason.EXCEPTION, Reason.DEVICE_FAULT, Reason.OUT_OF_BOUNDS, Reason.PROCESS_DIED},
    Verdict.TIMEOUT: {Reason.TIMED_OUT},
}
