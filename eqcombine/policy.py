"""Every schedule, budget and threshold of the optimizer.

All count work and none counts seconds, so the output does not depend on the machine.
"""

import math
from dataclasses import dataclass
from enum import Enum, auto

# What each `--effort` spends.


class Pass(Enum):
    """`eqcombine/passes/manager.py` says what runs for each."""

    SIMPLIFY = auto()
    """Constant folding, value numbering and dead code elimination."""
    SIMPLIFY_WITH_LOADS = auto()
    """The same, and loads of known values are forwarded."""
    LOOPS = auto()
    """Counters are merged, and invariants decide compares and signs."""
    MEMORY = auto()
    """Copies are coalesced or forwarded, and dead stores go."""
    AGGREGATES = auto()
    CONTROL_FLOW = auto()
    """Jumps are threaded, and branches, switches and blocks are simplified."""
    BLOCKS = auto()
    """The same, without the threading, which takes most of the time."""
    FINISH_BRANCHES = auto()
    """Dear selects become branches, and edges to `unreachable` go."""
    SATURATE = auto()
    PEEPHOLES = auto()
    LANES = auto()
    WINDOWS = auto()
    SUPEROPTIMIZE = auto()
    ILP = auto()


@dataclass(frozen=True, slots=True)
class Schedule:
    """The passes that one function gets. A pass is skipped if nothing changed since it ran."""

    name: str
    """For the report."""
    rounds: tuple[tuple[Pass, ...], ...]
    last: tuple[Pass, ...]
    """These follow the rounds."""
    speculative: bool = False
    """Whether to try what seldom pays in real code: a window wherever a fact says more, a root
    of any shape, and changes that only make the code shallower or more canonical."""
    query_nodes: int = 40
    """The size of an easy query to the solver. One that only tests a flag may be half as large."""
    hot_only: bool = False
    """Whether to saturate only what runs more often than the entry block, and only for speed."""


@dataclass(frozen=True, slots=True)
class Budget:
    """For one saturation."""

    iterations: int
    growth: int
    """An e-graph may reach this many e-nodes for each node that it was loaded with."""
    spare: int = 400
    """It may also have this many e-nodes more."""
    work: int = 1 << 40
    """An e-graph that was loaded with n nodes gets `work // n` iterations, within the limits."""
    least: int = 1

    def iterations_for(self, loaded: int) -> int:
        return min(self.iterations, max(self.least, self.work // loaded))

    def enodes_for(self, loaded: int) -> int:
        return self.spare + self.growth * loaded


@dataclass(frozen=True, slots=True)
class Effort:
    schedules: tuple[tuple[float, Schedule], ...]
    """Each schedule, after the most instructions that a function may have to get it."""
    budget: Budget
    light: bool = False
    """Use only the small rules that shrink and the linear normal form."""
    patient: bool = False
    """Ask the solver even where it is likely to be slow."""

    def schedule_for(self, instructions: int) -> Schedule:
        return next(schedule for most, schedule in self.schedules if instructions <= most)


_VALUES = (Pass.AGGREGATES, Pass.PEEPHOLES, Pass.SATURATE)
_START = (Pass.CONTROL_FLOW, Pass.SIMPLIFY_WITH_LOADS, Pass.MEMORY, Pass.LOOPS, *_VALUES)
_ROUND = (*_START, Pass.LANES, Pass.SIMPLIFY_WITH_LOADS, Pass.WINDOWS)
_SEARCH = (*_ROUND, Pass.SIMPLIFY_WITH_LOADS, Pass.SUPEROPTIMIZE)
_FINISH = (Pass.FINISH_BRANCHES, Pass.SIMPLIFY)
_SHORT_END = (Pass.BLOCKS, *_FINISH)
_END = (Pass.SIMPLIFY_WITH_LOADS, Pass.CONTROL_FLOW, *_FINISH)
_ANY_SIZE = float("inf")

_QUICK = Schedule("quick", (_START,), (Pass.SIMPLIFY,))
_ONE_ROUND = Schedule("one round", ((*_START, Pass.WINDOWS),), _SHORT_END, query_nodes=14)
_FOUR_ROUNDS = Schedule("four rounds", (_ROUND,) * 4, _END, speculative=True)
_BRIEF = (Pass.SIMPLIFY_WITH_LOADS, Pass.MEMORY, Pass.LOOPS, *_VALUES)
_TWO_ROUNDS = Schedule("two rounds", ((*_START, Pass.WINDOWS),) * 2, _SHORT_END, query_nodes=14)
_HOT_CODE = Schedule(
    "hot code", (_BRIEF,), (Pass.CONTROL_FLOW, *_FINISH), query_nodes=14, hot_only=True
)
_EXHAUSTIVE = Schedule(
    "exhaustive", (_ROUND, *[_SEARCH] * 7), (*_END, Pass.ILP, *_END), speculative=True
)

EFFORTS = {
    "fast": Effort(((_ANY_SIZE, _QUICK),), Budget(2, 6), light=True),
    # Real code is mostly in large functions, where later rounds find little at the same price.
    "normal": Effort(
        ((32, _FOUR_ROUNDS), (_ANY_SIZE, _ONE_ROUND)),
        Budget(6, 12, work=240, least=2),
    ),
    # A build's code has been through LLVM's passes, and more search there seldom changes a byte.
    "build": Effort(((32, _TWO_ROUNDS), (_ANY_SIZE, _HOT_CODE)), Budget(2, 12, work=64)),
    "max": Effort(((_ANY_SIZE, _EXHAUSTIVE),), Budget(10, 30, 2000, 400, 4), patient=True),
}

REVISITED_USERS = 2
"""A pass looks again at a changed instruction, and at so many levels of its users."""

# The analyses of the frontend.

GUESSED_LOOP_ODDS = 15
"""Without a profile, the odds against leaving a loop at one of its exits."""
LOOP_TRIPS = 1 << 12
"""The most trips that a loop counts for in block frequencies."""
PHI_WEB = 32
"""The phis and selects that are searched for the one value that they pass round."""
ADDRESS_DEPTH = 32
"""The operations that are followed from a pointer to its base."""
ADDRESS_INDEX_DEPTH = 5
"""The operations that are followed into an index."""
ADDRESS_TERMS = 8
"""The variable terms of an offset."""
POINTER_ORIGINS = 48
"""The values that are followed to the objects that a pointer may point into."""
TBAA_NESTING = 64
"""The levels of a TBAA type that are followed."""
CLOBBER_STEPS = 400
"""The blocks and writes that one search for a clobber may look at, which keeps the total linear."""
ESCAPE_MERGED_USES = 256
"""The uses behind phis that escape analysis follows, since many objects can meet in one phi."""
LIVENESS_STEPS = 500
"""The instructions that one search for a read of stored bytes may look at."""
LIVENESS_STEPS_PER_EFFECT = 40
"""The instructions that all such searches may look at, for each effect in the function."""
LIVENESS_BYTES = 1 << 16
"""The largest location whose bytes are tracked one by one."""
LOAD_CANDIDATES = 128
"""The earlier accesses in which the value of a load is looked for."""
LOAD_COPIES = 4
"""The copies through which a load is followed."""
LOAD_PIECES = 16
"""The bytes of a load that is put together from several stores, and the stores tried."""


# The e-graph: normal forms, facts, windows and saturation.

SYNTHESIZED_TERMS = 3
"""The equally small terms that one search of a truth table or a decision table offers."""
LOGIC_GATES, LOGIC_INPUTS = 12, 7
"""The largest circuit that gets a truth table."""
LOGIC_ENUMERATED = {1: 1, 2: 2, 3: 6, 4: 4}
"""For each number of inputs, every circuit of up to so many gates is enumerated."""
DECISION_SIZE, DECISION_VARIABLES, DECISION_FACTS = 18, 5, 3
"""The operations, inputs and known compares of an expression that gets a decision table."""
DECISION_CONDITIONS, DECISION_DEPTH = 12, 2
"""The conditions that the search of a decision table tries, and how deep it nests selects."""
DECISION_CLAMP_BOUNDS = 5
"""Clamps are tried only where there are at most so many values to take their bounds from."""
DECISION_CASES = 6000
"""The most cases that a decision table may have."""
SUM_TERMS, SUM_TERMS_REUSED = 128, 6
"""The terms of a linear sum, and of one that is searched for parts which exist already."""
SUMS_REUSED = 2
"""The latest sums with the same terms that a sum is rewritten from, besides the first."""
NARROWING_DEPTH = 2
"""The levels of an operation on extended values that are computed in the narrow type."""
VALUE_SET_DEPTH, VALUE_SET_SUBJECTS = 7, 6
"""The operations through which a test is pulled back, and the values that it is kept for."""
VALUE_SET_SPANS, VALUE_SET_FREE_BITS = 4, 2
"""The intervals of a set, and the gaps in a mask whose matches are written as intervals."""
SHIFT_AMOUNTS_TRIED = 128
"""Up to this width, a test of a shifted constant is solved by trying every amount."""
CONJUNCTS, CONJUNCT_PAIRS, CONJUNCT_DEPTH = 6, 3, 3
"""The tests in a conjunction that is regrouped, the pairs of them that are brought together, and
the levels of operands in which two tests must share a value."""
INVERSION_DEPTH, RETYPING_DEPTH, SELECT_TREE_DEPTH = 5, 6, 12
"""How deep a `not`, a cast, or an operation on a tree of selects is pushed."""
DEMANDED_DEPTH, DEMANDED_BYPASSES = 5, 16
"""The levels of operands that demanded bits rebuild, and the operations skipped at each."""
PROVENANCE_SOURCES, PROVENANCE_SHIFTS, PROVENANCE_OPERATIONS = 4, 3, 64
"""A value is rebuilt from the bits of so many others, each moved by so many distances, in at most
so many operations."""

FACT_DEPTH = 5
"""The levels of operands to which a fact is passed down."""
DEFAULT_EDGE_CASES = 8
"""A switch with more cases gives no facts on its default edge."""
JOIN_DOMINATORS, JOIN_DEPTH = 12, 2
"""At a join: the dominators of each edge whose facts count, and the levels of a phi's input that
are analysed again under them."""
INVARIANT_GUESSES, INVARIANT_EDGES, INVARIANT_DEPTH = 3, 4, 4
"""For the range of a loop phi: the guesses, the phi's edges, and the levels of each input."""
FLOAT_CLASS_DEPTH = 4
"""The levels of operands from which the classes of a float are worked out."""
FAST_MATH_OPERAND_DEPTH = 2
"""The levels of single-use operands that are also loaded without their fast-math flags."""

WINDOW_INSTRUCTIONS, WINDOW_DEPTH, WINDOW_NODE_DEPTH = 14, 4, 12
"""The size of a window, and its height in instructions and in canonical nodes."""
WINDOW_FACTS_PER_NODE = 3
"""The latest facts about each node of a window that the legality check is told."""
WINDOW_FILTER_DEPTH = 6
"""The levels of operands in which a fact is looked for, before a window is built."""
WINDOW_COMPARES, WINDOW_COMPARE_DEPTH = 4, 3
"""The known compares that are copied into a window, and the levels of nodes that each brings."""

BATCH_NODES = 60_000
"""The nodes that are loaded for one run of egglog, from as many functions as they take."""
RUN_ROWS, RUN_ROWS_PER_NODE = 60_000, 40
"""A run stops once its tables have so many rows, and so many more for each loaded node. egglog
cannot be interrupted, so a run must end well before one iteration could take all the memory."""
ITERATION_ENODES, ITERATION_GROWTH = 4000, 4
"""A batch is split if an iteration adds more e-nodes than the first number, plus the second times
what the last one added. Splitting changes no result."""
ENGINE_LEFTOVER_ROWS = 60_000
"""egglog is started afresh once so many rows of earlier batches could not be deleted."""

# The worklist combiner.

WORKLIST_STEPS = 20
"""A function gets so many rewrites for each of its instructions."""
WORKLIST_DEPTH, WORKLIST_NESTING = 3, 12
"""The levels of a term that are rewritten or written out, and of new nodes simplified in turn."""
WORKLIST_SPELLINGS, WORKLIST_USERS, WORKLIST_MEMBERS = 4, 16, 8
"""For one node: the other operations that it is read as, the users that a guard may match, and the
existing values that may stand for it."""
WORKLIST_TERM_NODES = 200
"""The size of a term that is handed to extraction."""


# Extraction: the search for terms, selection and pricing.

TERM_DEPTH = 7
"""The height of a new term."""
ENODES_SEARCHED = 48
"""Below the root, an e-class with more lowerings than this is only reused."""
JOINS_SEARCHED = 3
"""The blocks in which one e-class is tried as a phi."""
MEMBERS_SEARCHED = 12
"""The existing values of an e-class that a new term may reuse."""
CANDIDATES_CHECKED = 3
"""The best candidates of one site that go on to the legality check."""
SIBLINGS_LOADED = 4
"""When only part of a function is loaded again, so many other users of each operand join it."""
FAST_MATH_REACH = 4
"""Rules see through this many fast-math instructions."""
DYING_INSTRUCTIONS = 48
"""The most instructions with whose removal a change is credited."""
DEPTH_HORIZON = 5
"""Longer chains of instructions count as equally deep."""
JOINT_CHANGES = 8
"""The most users of one value that are replaced together."""
ILP_INSTRUCTIONS, ILP_LOWERINGS, ILP_BRANCHES = 24, 80, 200
"""The size of a region for ILP extraction, and of its branch-and-bound tree."""
SLOWDOWN_FOR_SIZE = 1.5
"""For size, new code may take this many times the time of the code that it replaces."""
HOIST_CLIMB = 64
"""The dominators that are climbed to find a common block for a term."""
LIVE_RANGE_USERS, LIVE_RANGE_BLOCKS, LIVE_RANGE_SCAN = 32, 200, 64
"""A value with more users or a longer live range is taken to be live everywhere. The third number
is how many instructions of each block are searched for a call."""
USERS_SCANNED = 32
"""The users of a value among which an existing instruction is looked for."""
PROFILE_MEMORY = 8
"""The replaced selects whose weights a value remembers."""
CONDITION_DEPTH = 4
"""The levels of logic through which the probability of a condition is worked out."""
CONDITION_TESTS = 6
"""The tests in the truth table by which two conditions are compared."""
COUNTED_BLOCKS = 512
"""The blocks through which the runs from one block to another are counted."""

# The legality check.

UNDECIDED_QUERIES = 3
"""After so many undecided queries in one function, only easy ones go to the solver."""
REPAIRS = 8
"""The ways of turning `and` and `or` into selects that are tried to stop poison."""
FROZEN_OPERANDS = 3
"""A term that reads more values than this is not repaired by freezing one."""
DEFINEDNESS_WALK = 64
"""The instructions that are visited to show that a value is neither undef nor poison."""
POISON_CONDITIONS, POISON_SPLITS = 10, 3
"""The conditions in a truth table of poison, and the selects that one operand is split by."""
FLAG_CHAIN = 8
"""The length of a chain of additions or GEPs through which a flag is followed."""

# Simplification, value numbering and the sites of windows.

LOOP_PHI_PAIRS, LOOP_PHI_CANDIDATES = 64, 4
"""To merge two loop phis: the pairs of values that are compared, and the earlier phis tried."""
BRANCHED_PHI_EDGES = 64
"""A phi with more edges is not compared with what its dominator tests."""
MEMBERS_IN_WINDOW = 8
"""The latest values of each node that a window's term may reuse."""
PHI_EDGES = 32
"""A phi with more edges gets no window on its inputs."""
CHOICES_COMPARED = 2
"""The inputs of a select or a phi that are tried as the value of all its inputs."""

# The slices of the legality check.

QUERY_PATH_DEPTH = 6
"""The first slice holds paths up to this long from the old value to what the new one keeps."""
QUERY_DEPTHS: tuple[int, ...] = (2, 5, 12, 120)
"""If a slice is too small to show that a change is right, the next is cut at these depths."""
QUERY_FACT_DEPTH = 6
"""How far below the value of a fact a slice is cut."""
QUERY_SIZE = 260
"""The most instructions that one such cut takes in."""
QUERY_CELLS = 400
"""No slice grows past so many scalars, since each lane of a vector is simulated on its own."""

# Shuffles, lanes, floats and the superoptimizer.

AGGREGATE_ROUNDS = 4
"""The rounds of one pass over aggregates. Each may take a member through one more phi."""
AGGREGATE_CHAIN = 256
"""The inserts and extracts that a member is followed through."""
AGGREGATE_CHOICES = 48
"""The phis and selects that the members of a reassembled aggregate are followed through."""
SHUFFLE_DEPTHS = (64, 2, 1)
"""The shuffles and inserts that a lane is followed through, in separate tries. A shuffle has only
two sources, so the deepest try is not always the best."""
SCALARIZED_DEPTH = 4
"""The levels of vector operations above an `extractelement` that may become scalar."""
FREEZE_DEPTH = 4
"""The levels of operations that a freeze is pushed through."""
LANE_DEPTH = 4
"""How far below an instruction a non-splat constant gets it saturated lane by lane."""
DISTINCT_LANES = 16
"""An expression with more lanes that differ is not saturated lane by lane."""

FLOAT_TEST_SIZE = 40
"""The instructions in the slice of a float test."""
FLOAT_TEST_DEPTH = 4
"""The levels of `and`, `or` and `select` under which a float test is still recognised."""
FLOAT_TEST_VARIABLES, FLOAT_TEST_NUMBERS = 3, 2
"""The variables that a float test may read, and how many of them may be other than conditions."""
FLOAT_TEST_CONSTANTS = 4
"""Its float constants. Each adds six boundary values for each variable."""
FLOAT_TEST_DOMINATORS = 6
"""The dominators whose branch conditions it may assume."""

SUPEROPT_DEPTH, SUPEROPT_SIZE = 4, 14
"""The depth and the instructions of the cone that is superoptimized."""
SUPEROPT_OPERANDS, SUPEROPT_LANES = 11, 16
"""A phi with more inputs and selectors, or a vector with more lanes, is not looked into."""
SUPEROPT_FACTS, SUPEROPT_FACT_DEPTH = 4, 3
"""The facts in a slice, and how far each is followed through operands or up an edge's blocks."""
SUPEROPT_SIBLINGS, SUPEROPT_USERS = 6, 12
"""The related values that join a slice, and the users of each value that are scanned for them."""
SUPEROPT_DYING = 12
"""The dying instructions that are priced. A table has an entry for each subset of them."""
SUPEROPT_OPERATIONS = 3
"""The new instructions in a term."""
SUPEROPT_FAILURES = 5
"""After so many searches for the largest terms fail in a row, a pass looks for smaller ones."""
SUPEROPT_EXAMPLES = 48
"""The examples on which terms are enumerated. A match is then tested on all."""
SUPEROPT_NEIGHBOURS = 32
"""The examples that each counterexample adds."""
SUPEROPT_CONSTANTS = 7
"""The integer constants that are enumerated as operands below the root."""
SUPEROPT_PAIRS = 1 << 13
"""The pairs of operands that are tried for a root operation which cannot be inverted."""
SUPEROPT_SPLITS = 3
"""The conditions on which a search is split into the two arms of a select."""
SUPEROPT_MATCHES = 6
"""The terms that one root operation may offer."""
SUPEROPT_SEARCHES, SUPEROPT_GUESSES = 4, 10
"""The searches for each size of term, and the terms that are taken from each search."""
SUPEROPT_PROOFS = 6
"""The solver's calls for one slice."""
SUPEROPT_WORK, SUPEROPT_WORK_PER_VALUE = 600, 8
"""One pass over a function may spend this much work, and this much more for each value."""
SUPEROPT_SEARCH_WORK = (1, 2, 6, 10)
"""The work of a search for terms of 0, 1, 2 and 3 instructions."""
SUPEROPT_PROOF_WORK, SUPEROPT_UNDECIDED_WORK = 10, 200
"""The work of a call of the solver, and the surcharge if it reaches its limit."""


# Control flow. Prices are in simple instructions.

THREADING_SWEEPS = 6
"""Each sweep threads a jump past one more decision."""
THREADED_BLOCKS, THREADED_COPY = 3, 2
"""The blocks that are copied to thread a jump, and the price of what they hold."""
THREADED_REPAIRS = 600
"""The blocks that are searched for where the values of a copy need phis."""
PREDICTION_DEPTH = 3
"""The operations below a decision's subject that are analysed again for each edge."""
EDITED_EDGES = 256
"""A block with more edges in or out keeps them."""
BRANCH, PREDICTED_BRANCH = 2, 1
"""The price of a branch with its share of mispredictions, and of one that has none."""
PREDICTABLE = 0.01
"""A branch that goes one way no more often than this is taken to be always predicted."""
UNFOLD_MARGIN = 3
"""A select becomes a branch once it wastes the price of so many branches."""
JUMP_TABLE_TARGETS = 4
"""A switch with so many targets is likely to become a jump table."""
SWITCH_COMPARES = 3
"""A branch on so many compares of one value becomes a switch."""
UNIFIED_ARM = 16
"""The most instructions in the arms of a switch that are made one."""
TABLE_FOR_SWITCH, TABLE_FOR_ARMS = 5, 1
"""The price of the arithmetic that may replace a whole switch, or only some of its arms."""


# Memory.

TEMPORARY_USES, HOME_USES = 64, 256
"""The most uses of an alloca that moves to the other side of a copy, and of one that it joins."""
UNMARKED_ALLOCA_BYTES = 256
"""A larger alloca keeps its lifetime markers, which let it share a stack slot."""
EARLIER_FILLS = 16
"""The copies and `memset`s before a copy that are searched for the one that filled its source."""
INLINE_MEMMOVE_BYTES = {4: 16, 8: 64}
"""By the bytes in a register, the longest `memmove` that becomes loads and stores."""
JOINED_LOAD_EDGES, JOINED_LOAD_BLOCKS, JOINED_LOAD_SCAN = 4, 3, 32
"""For a load to become a phi: the edges into its block, the blocks that are searched above each
edge, and the instructions of each block."""
MERGED_LOADS, MERGED_LOAD_SCAN = 8, 64
"""The loads that become one, and the instructions that may lie between them."""

# Loops.

COUNTER_DISTANCE = 3
"""The operations between a loop's phi and a compare that its invariants may decide."""
ORDER_STEPS, ORDER_DEPTH = 40, 7
"""The goals that one proof of an order may try, and how deep they may nest."""
ORDER_PREMISES, ORDER_CONJUNCTS = 12, 6
"""The latest branch conditions that such a proof may use, and the parts of one condition."""
ORDER_EDGES = 6
"""No induction is tried on a phi with more edges."""


# Measuring.


@dataclass(frozen=True, slots=True)
class SearchBudget:
    """For one function."""

    trials: int
    least_bytes: float = 0
    """The bytes that a trial must promise to save, for each instruction that it compiles."""
    least_share: float = 0
    """The share of the executed instructions that a trial must promise to save."""
    first_cost: int = 1
    """How many times that the first must promise, if only a trial makes us compile the input."""
    veto_cost: int = 3
    """How many trials it counts for to optimize the function again, without some changes."""
    work: float = math.inf
    """The instructions that its trials may compile in all, though it always gets a few."""


SEARCH_BUDGETS = {
    "fast": SearchBudget(1),
    "normal": SearchBudget(8, least_bytes=0.019, least_share=0.01),
    # One compile of a file takes half as long as all of clang.
    "build": SearchBudget(2, least_bytes=0.05, least_share=0.03, first_cost=2),
    "max": SearchBudget(80, least_bytes=0.001, least_share=0.0002, veto_cost=20, work=100_000),
}
SLOWDOWN = {"minsize": 0.05, "optsize": 0.02}
"""How much slower a function that is built for size may become."""
SLOWDOWN_SHARE_WITHOUT_PROFILE = 0.75
"""Where the odds are guesses, the rest of that allowance is a margin for their error."""
FEW_TRIALS = 8
"""No further round is begun with fewer trials left, and the limit on work allows this many."""
COMPILE_OVERHEAD = 25
"""What any compile costs, in instructions compiled."""
MOVED_INSTRUCTIONS = 10_000
"""A larger function gets no moves. Some rebuild the analyses, which takes quadratic time."""
FAIR_SHARE, MOST_WORTH = 0.05, 4
"""A function that takes this share of a profiled run gets the usual trials for speed, and a hotter
one up to so many times that."""
