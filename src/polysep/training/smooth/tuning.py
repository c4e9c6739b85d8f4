"""The default trainer's tuning constants, with their reasons.

Work is counted in multiplications, of which a core does about 1e10 a second. Effort is counted in
units of rows drawn. The learning rate has a module of its own, the comparison's prices are in
`training.validation`, and a kernel's constants stand beside it.
"""

# Effort and work
EFFORT_UNIT = 300  # rows drawn, over the square root of the rows that there are
LOOKUP_WORK = 6  # a looked-up column costs as much as so many dense features
SUBSAMPLE = 2000  # rows that are enough for a statistic

# The shares of a time limit's remainder that each part of the search may take
EXPLORING, PROBING, GROWING, DISTILLING, STREAMING = 0.3, 0.3, 0.4, 0.6, 0.6
PROBING_ALONE = 0.9  # where curves are demanded

# Exploring flat faces
NOISES = (0.0, 0.03, 0.06, 0.12, 0.25, 0.5, 1.0, 2.0)  # in robust standard deviations
LOW_NOISE, USUAL_NOISE, HIGH_NOISE = NOISES[1:6:2]
FULL_REACH, HALF_WAY = 0.45, 0.03  # the move towards a neighbour rises with the noise, to this
FIRST_L1 = 2e-4  # each further round tries four times the last
TRIAL_EFFORTS = 1.0, 4.0  # the least and the most
TRIAL_WORK = 5e8  # per step and fold, past which a trial gets less effort
ROUNDS = 4
ANOTHER_ROUND = 0.05  # the advantage that earns one
RELEVANCE_POWERS = 0.6, 0.9  # on the columns' relevance: at first, and after another preconditioner
LEAST_RELEVANCE = 0.02  # of the mean, so that no column is lost for good
MOST_MIXED = 512  # features; a wider table is only ever rescaled, as whitening is cubic

# Growth
SHRINK, JITTER = 0.6, 0.1  # copies of a face must differ, and be soft enough to find new rows
GROWTH_EFFORTS = 6.0, 16.0  # the least and the most for a step that doubles the size
LONGER, LEAST_LONGER = 3, 12.0  # a step that keeps the size has this factor on its effort, or this
POLYHEDRA_PER_FACE = 3  # and per rival class, past which faces double first
LONGER_STEPS = 2  # after so many steps, only a capped trial still tries that
CAPPED_EFFORTS = 30.0, 150.0  # the least and the most for such a step at the cap
# More training needs more noise, by these factors.
NOISE_IF_LARGER, NOISE_IF_LONGER, NOISE_AT_THE_CAP = 1.15, 1.3, 1.7
L1_FADE = 3  # each step divides the lassos by this, or they would undo the planes that it adds
# A step of this much work must be expected to gain this share of the loss; others in proportion to
# the square root of their work, counting none as less than cheap.
COSTLY, CHEAP, WORTHWHILE = 2e9, 4e8, 0.03
CATCHING_UP = 0.25  # of the gap to its teacher, that a student expects to close in one more step
WIDEST_GAP = 0.15  # a wider one is made of detail that no student will follow
STREAM_EFFORT = 0.5  # of a large table's first size; each of its next two has twice the last
PATIENT_ROWS = 20_000  # a table with more is allowed more work, by the fourth root of its rows

# Complexity, in doublings, which `validation.advantage` prices
SEVERAL_FACES = 4  # the best of many searches looks better than it is, and is harder to read
CURVES = 3  # flat faces stay where they do as well

# Curves
QUANTILE_KNOTS, SPLIT_KNOTS = 16, 12  # per column; a split of the trees gives a knot on each side
ALL_SPLITS = 150  # the best over all columns, so that a wide table's lesser columns get none
ROWS_PER_KNOT = 40  # a small table has fewer knots, down to a third
TAIL = 0.003  # the outer quantiles; the least and the greatest value are knots too
MOST_CURVES = 64  # columns, by the trees' gain: a wider table's others would only add variance
# The prior standard deviations of a rise or a level, in log-odds: shared, and a face's own.
LEVEL_PRIOR = 0.7, 0.5  # for the many-level categories of flat faces
# A scorecard's: noisy tables like a tighter one, and clean tables a looser.
USUAL_PRIOR, TIGHTER_PRIORS, LOOSER_PRIORS = 1.0, (0.3,), (4.0, 16.0)
TIMID = 0.9  # a temperature below which a looser prior is tried
MEMBER_PRIOR = 1.0, 2.0  # loose, since the teacher averages several members
STUDENT_PRIOR = 6.0, 20.0  # the teacher regularises
SCORECARD_EFFORT, MEMBER_EFFORTS = 4, (3, 12)
MEMBER_WORK = 2e9  # per fold, past which a member gets less effort
MEMBERS = 2  # of several faces each
CURVED_WORK = 1.5e10  # over all folds; a first size of curves that would take more is left out
PROBE_WORK, PROBE_ROUNDS = 1e9, (20, 120)  # of the trees, per fold
HOPELESS = 1.5  # of flat faces and curves, one with this many times the other's loss is given up
HEAD_START = 0.1  # the advantage that is credited to a probe whose trees were still improving...
STILL_IMPROVING = 0.95  # ...in that the held-out rows keep this share of them

# A class counts as so many rows at least, or as this share of the largest class if that is less.
SMALL_CLASS, SMALL_SHARE = 30, 0.1
SMALL_CLASS_ROOM = 300  # usual prior variances, that are added where such a class is alone

# Boosted trees
TAIL_BINS = 6  # at each end of a column, ever narrower, so that a few far rows can be split off
TREE_RATE, LEAVES, TREE_L2, LEAST_HESSIAN = 0.08, 31, 1.0, 0.05
ROWS_PER_LEAF, ROWS_PER_BIN = 30, 5  # a small table has fewer of both, down to a fifth
TREE_ROWS, TREE_COLUMNS = 0.7, 0.6  # the shares that each tree sees
PATIENCE = 20  # rounds without a gain, besides one per class and a tenth of those so far
MOST_ROUNDS, BOOSTING_WORK = 2000, 2e10

# Distillation
MADE_UP_ROWS = 15, 32  # per real row: on a fold, and for the last descent...
MOST_MADE_UP = 50_000, 160_000  # ...but no more than these...
MADE_UP_CELLS = 2**23  # ...or than fill this many cells
SWAPPED, NEAR = 0.25, 0.85  # the share of cells taken from another row, and of neighbours there
RANK_RANGE, LEVEL_SPREAD = 2.5, 0.7  # for nearness: so a number and a category count about alike
STUDENT_EFFORT = 12
GROUP_LASSO = 2e-4  # on a student's own curves, so that its faces share most of theirs
STUDENT_WORTH = 6  # a student's gains are small beside a noisy loss, but each is real

# Boxes
NEARLY_CLEAN = 0.3  # boxes are certain of every row: they are tried under this share of the noise
FIRST_LOOK = 6  # a first tree sees one row in so many
BOX_SLACK = 0.01  # a tree whose error is further behind the rival's is not worth making into boxes
LEAF_PRICES = (0.1, 0.5, 1.1, 2.1, 4.1, 8.1, 16.1)  # the errors, in rows, that a leaf must save

# The last descent: the chosen step again, on every row
FINAL_LENGTH, FINAL_WORK = 3.5, 4e9  # up to so many times as long, as far as this work allows
MEMBER_LENGTH = 0.5  # a member of the teacher only has to take in the held-out rows
FINAL_NOISE = 0.7  # of the chosen step's, for there are more rows now and nearer neighbours
FINAL_RATE = 0.5  # the planes start near their places
INTERCEPT_PRECISION = 10  # of a prior that a class's log-odds need no correction

# Pruning
KEPT_COLUMNS = 0.8  # the share that each cut leaves, after a first that leaves half
RUINED = -0.1  # a cut with this advantage is the last one tried
PROBE_MOVES = -0.15, 0.35  # the least and the most of the way to another row
MOST_PRUNED = 4000  # planes; a sample of rows cannot vouch for more
PROBES_PER_PLANE, PROBES, PROBE_CELLS = 6, (4000, 16_000), 2**22
KNOT_PRICE = 2  # times the least price of size, for a wiggle misleads whoever reads the curve
KEPT_SHARE = 0.75  # each cut of weights or knots leaves this share
