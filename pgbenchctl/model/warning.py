"""A warning tells the reader of a report something that the figures alone would hide."""

from collections.abc import Collection
from dataclasses import KW_ONLY, dataclass, field

from pgbenchctl.model.codec import NOT_IN_JSON, TextEnum


class WarningCode(TextEnum):
    """Programs rely on these codes, so they never change. docs/reports.md explains them."""

    # The run as a whole
    PROVISIONAL = "provisional"
    FEW_ROUNDS = "few-rounds"
    SCREENED = "screened"
    PRECISION_MISSED = "precision-missed"
    BUDGET_EXCEEDED = "budget-exceeded"
    TEST_FAILED = "test-failed"
    NOT_EXERCISED = "not-exercised"
    OPTIONS_CONFLICT = "options-conflict"

    # The hosts
    HOST_BUSY = "host-busy"
    HOST_THROTTLED = "host-throttled"
    TUNING_LOST = "tuning-lost"
    TUNING_UNMET = "tuning-unmet"
    RESUMED = "resumed"
    HOST_LEFT_OUT = "host-left-out"
    HOSTS_NOT_POOLED = "hosts-not-pooled"
    HOSTS_DIFFER = "hosts-differ"
    HOSTS_DISAGREE = "hosts-disagree"

    # The arms' configs
    SETTINGS_DIFFER = "settings-differ"
    LOCALES_DIFFER = "locales-differ"
    HUGE_PAGES_DIFFER = "huge-pages-differ"
    SETTING_UNUSED = "setting-unused"
    PRESET_SHRUNK = "preset-shrunk"
    SETTINGS_NEUTRALISED = "settings-neutralised"
    LESS_DURABLE = "less-durable"
    CONFIG_EMPTY = "config-empty"
    INCLUDE_MISSING = "include-missing"
    AUTO_CONF_READ = "auto-conf-read"

    # The arms' builds
    BUILDS_DIFFER = "builds-differ"
    CODE_LAYOUT = "code-layout"
    MODULE_LAYOUT = "module-layout"
    SAME_BUILD = "same-build"
    PATCH_NOT_REACHED = "patch-not-reached"
    REACH_UNKNOWN = "reach-unknown"
    ASSERTIONS = "assertions"
    UNOPTIMISED = "unoptimised"
    PREBUILT_AGAINST_COMPILED = "prebuilt-against-compiled"

    # Single tests
    PLANS_DIFFER = "plans-differ"
    PLAN_FLIPPED = "plan-flipped"
    PLAN_NOT_TIMED = "plan-not-timed"
    TWO_CLUSTERS = "two-clusters"
    DRIFT = "drift"
    DISK_READS = "disk-reads"
    CLIENTS_WAITED = "clients-waited"
    CLIENT_BOUND = "client-bound"
    IGNORED_ERRORS = "ignored-errors"
    FIRST_TOUCH = "first-touch"
    NOT_STEADY = "not-steady"
    SHORT_WINDOW = "short-window"
    WORK_CAPPED = "work-capped"
    ROWS_RAN_OUT = "rows-ran-out"

    # The pgbench engine
    TRANSACTIONS_FAILED = "transactions-failed"
    DATA_DIFFERS = "data-differs"
    RESULTS_DIFFER = "results-differ"
    DUMP_ADOPTED = "dump-adopted"
    STATEMENT_SKIPPED = "statement-skipped"
    NEIGHBOUR_CHANGED = "neighbour-changed"
    FEW_TRANSACTIONS = "few-transactions"
    LATENCY_ROUNDED = "latency-rounded"

    # Suite files and --queries
    QUERIES_COVERED = "queries-covered"
    TEST_ABSENT = "test-absent"
    NOT_TIMED = "not-timed"
    WORKLOAD_PARTIAL = "workload-partial"
    PLAN_UNEXPECTED = "plan-unexpected"
    CACHE_NOT_COLD = "cache-not-cold"
    QUERIES_UNFIT = "queries-unfit"
    RESULTS_UNCHECKED = "results-unchecked"
    TABLES_EMPTY = "tables-empty"

    # The sysbench engine
    SEQUENCE_BROKEN = "sequence-broken"
    WARM_UP_FAILED = "warm-up-failed"
    DELETES_MISSED = "deletes-missed"
    MONITOR_MISSING = "monitor-missing"

    # The Insert Benchmark
    TOO_SHORT = "too-short"
    SLA_FAILED = "sla-failed"
    DEBT_DIFFERS = "debt-differs"
    FADE_AND_JUMP = "fade-and-jump"
    NOT_IO_BOUND = "not-io-bound"

    # Runs over time
    HOST_CHANGED = "host-changed"
    WORK_CHANGED = "work-changed"
    BASE_CHANGED = "base-changed"
    NOT_CARRIED = "not-carried"
    # Arms that were not measured together
    UNPAIRED = "unpaired"
    NOTHING_LINES_UP = "nothing-lines-up"
    TEST_UNMATCHED = "test-unmatched"
    TEST_ASSUMED = "test-assumed"
    CONDITIONS_DIFFER = "conditions-differ"
    SETUPS_DIFFER = "setups-differ"
    RUNS_KEPT_APART = "runs-kept-apart"
    RATE_LIMITED = "rate-limited"

    # Other tools' saved output
    RUN_LEFT_OUT = "run-left-out"
    RUN_REPEATED = "run-repeated"
    REPEATS_DIFFER = "repeats-differ"
    CLIENTS_IDLE = "clients-idle"
    FILES_UNUSED = "files-unused"
    FOLDERS_POOLED = "folders-pooled"
    LOG_ONLY = "log-only"
    SUMMARIES_ONLY = "summaries-only"
    HARDWARE_SUMMARISED = "hardware-summarised"
    DEVICE_ASSUMED = "device-assumed"

    # `explain` and `calibrate`
    ARM_CHANGED = "arm-changed"
    ENGINE_DIFFERS = "engine-differs"
    FEW_SAMPLES = "few-samples"
    UNNAMED_FUNCTIONS = "unnamed-functions"
    NO_KERNEL = "no-kernel"
    SAMPLES_LOST = "samples-lost"
    SERIAL = "serial"
    NOISE_SPLIT = "noise-split"
    TUNING = "tuning"


@dataclass(frozen=True)
class RunWarning:
    code: WarningCode
    message: str
    _: KW_ONLY
    # The warning is about these tests or statements alone. Without any, it is about the run.
    tests: Collection[str] = field(default=(), compare=False, metadata=NOT_IN_JSON)
    # If the warning withholds verdicts, this says how to get them, such as `raise --seconds`.
    remedy: str = field(default="", compare=False, metadata=NOT_IN_JSON)
    # Reports for people leave the warning out: it cannot matter, or their setup says it already.
    is_needless: bool = field(default=False, compare=False, metadata=NOT_IN_JSON)
