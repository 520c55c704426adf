"""The largest problems that the engine accepts."""

MAX_ARMS = 10_000
MAX_SEARCHED_ARMS = 2_000  # paths and matchings, whose stop needs branch and bound
MAX_MATCHING_CELLS = 40_000  # nodes of one side times the other: the oracle fills that table
MAX_DIAGRAM_STATES = 150_000  # to hold all routes of a network with cycles: a second or two
MAX_SWAPS = 5_000_000  # chosen arms times unchosen arms: a step holds all swaps in memory
MAX_LISTED_ACTIONS = 10_000
MAX_LISTED_CELLS = 2_000_000  # explicit actions times arms
MAX_LISTING_WORK = 10_000_000  # oracle calls times arms, to list actions: some seconds
MAX_COVER_CELLS = 200_000  # arms played in one pass over all arms, which the state stores
MAX_EPOCH_CELLS = 2_000_000  # numbers in the epochs that the randomised rule keeps apart
MAX_TABULATED_PAIRS = 40_000  # ordered; up to here, that rule sums old epochs for every pair
MAX_JOINT_ARMS = 200  # up to here, it keeps the products of two arms' rewards in one round
MAX_PAPER_ARMS = 500  # the pfws_paper sampler, which explores with one action for each arm
MAX_PAIRED_ARMS = 50  # with `correlated`, up to here the state holds every pair's differences
MAX_PLANNED_ARMS = 500  # in a forecast

MAX_NAME_LENGTH = 200
MAX_ATTRIBUTES = 20
MAX_ATTRIBUTE_LENGTH = 200  # of a value
MAX_PAYLOAD_BYTES = 16_384
MAX_PAYLOAD_DEPTH = 16

# Squares and ratios of numbers within these bounds stay far from overflow.
MAX_MAGNITUDE = 1e15
MIN_SCALE = 1e-12
