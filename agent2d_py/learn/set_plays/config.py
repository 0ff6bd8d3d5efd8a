"""The schema of the recipe kind `set-plays`, which can be validated without torch."""

from typing import Annotated, Literal

from msgspec import Meta

from agent2d_py.intent.svm import MAX_SUPPORT_VECTORS
from agent2d_py.storage.config_file import ConfigBase

SmallCount = Annotated[int, Meta(ge=1, le=1000)]
Log2Grid = Annotated[tuple[Annotated[float, Meta(ge=-20, le=20)], ...], Meta(min_length=1)]
RowCount = Annotated[int, Meta(ge=20, le=MAX_SUPPORT_VECTORS)]


class GridSearchConfig(ConfigBase):
    """Cross-validated grid search for an RBF SVM. The default grid is the STOx's paper's."""

    costs: Log2Grid = (-3, -1, 1, 3, 5, 7, 9)  # candidate values of log2(C)
    gammas: Log2Grid = (-7, -5, -3, -1, 1, 3, 5)  # candidate values of log2(gamma)
    folds: Annotated[int, Meta(ge=2, le=100)] = 10  # number of cross-validation folds
    search_rows: RowCount = 600  # maximum examples used in the grid search
    rows: RowCount = MAX_SUPPORT_VECTORS  # maximum training examples of the final model


class DrillGridSearchConfig(GridSearchConfig):
    """Grid search for the drill SVM, with settings of the neural network that it is compared to."""

    # candidate hidden layer sizes, selected by cross-validation
    hidden: Annotated[tuple[Annotated[int, Meta(ge=1, le=64)], ...], Meta(min_length=1)] = (16,)
    rounds: SmallCount = 25  # Levenberg-Marquardt iterations


class RunCountConfig(ConfigBase):
    """Episode counts per attack-defence pair, in each restart configuration."""

    table: SmallCount  # episodes for estimating the gain table
    sweep: SmallCount  # episodes for each epsilon in the sweep
    test: Annotated[int, Meta(ge=0, le=1000)]  # test episodes for each arm; 0 skips the evaluation
    # how many of the `table` and of the `test` episodes record snapshots for the classifiers
    watched: SmallCount


class SetPlayRecipe(ConfigBase, kw_only=True):
    """Keys of the recipe kind `set-plays`."""

    seed: Annotated[int, Meta(ge=0)] = 0  # random seed of the run
    team: str | None = None  # team file, as an alternative to --team
    playbook: str | None = None  # playbook file that overrides the team's
    # names of the restart configurations to train; by default, all with attacks and defences
    configurations: tuple[str, ...] = ()
    runs: RunCountConfig  # episode counts per attack-defence pair
    drills: DrillGridSearchConfig  # grid search for the drill classifiers
    defences: GridSearchConfig  # grid search for the defence classifiers
    # switching thresholds (epsilon) to evaluate, as multiples of a configuration's mean gain
    sweep: Annotated[tuple[Annotated[float, Meta(ge=0, le=100)], ...], Meta(min_length=3)]
    # switching policy whose table is stored in the model
    policy: Literal["similar", "greedy", "expected"] = "expected"
    # minimum expected gain of a switch under the policy `expected`, as a multiple of the mean gain
    switch_cost: Annotated[float, Meta(ge=0, le=100)] = 0.0
    # shrinkage of each zone band's gains towards the overall gains, in pseudo-episodes
    scepticism: SmallCount = 150
    # inverse softmax temperature that weights the choice of plays by their relative gain
    preference: Annotated[float, Meta(ge=0, le=20)] = 2.0
