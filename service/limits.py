"""The largest requests that the service accepts. The engine has its own, for definitions."""

MEBIBYTE = 1 << 20

MAX_BODY_BYTES = 4 * MEBIBYTE
MAX_IMPORT_BYTES = 16 * MEBIBYTE
MAX_IMPORT_ROWS = 100_000
MAX_IMPORT_CELLS = 300_000  # that are read, where a file has a column for each arm
MAX_TITLE_LENGTH = 200  # of a column, and of an arm that only a log names
MAX_LOG_ARMS = 10_000
MAX_LOG_VALUE = 1e15  # so that squares stay far from overflow
MAX_TRIALS = 10**10  # in one total
MAX_IMPORT_ROUNDS = 25_000  # an import is one transaction, which others must wait for
MAX_BATCH = 1_000
MAX_PAGE_EXPERIMENTS = 50  # that one visitor is assigned in by one call
MAX_BATCH_BYTES = 8 * MEBIBYTE  # of names and payloads, in one batch of assignments
MAX_UNIT_LENGTH = 512
MAX_EVENTS_IN_WINDOW = 200  # of one unit, where they are summed
MAX_CLOCK_SKEW = 30  # seconds, between the service and a sender of events
MAX_SENT_ATTRIBUTES = 100  # for one visitor, known to the experiment or not
MAX_SEGMENTS = 50  # values of one category
MAX_GUARDRAILS = 10
MAX_METRICS = 10  # besides those
MAX_ADDITIONS = 100  # of arms, in an experiment's life
MAX_CHANGES = 1_000  # additions and retirements
MAX_DEFINITION_BYTES = 8 * MEBIBYTE  # with its changes; additions end at MAX_BODY_BYTES
MAX_EXCLUDED = 100  # arms, for one visitor
MAX_RESTRICTED_CELLS = 1_000_000  # a batch's size times the arms: each draw may need the oracle
MAX_TEAMS = 100  # named by one request
MAX_PAGE = 500
MAX_SEARCH_LENGTH = 200
MAX_DESCRIPTION_LENGTH = 2_000
MAX_SECONDS = 366 * 24 * 3600
MAX_ROUNDS = 10**15

MAX_QUEUED_ITEMS = 10_000  # assignments and rewards waiting for a transaction, in one worker
MAX_QUEUED_READS = 200
MAX_QUEUED_PLANS = 4
