"""The settings of each data set."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import (
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from genbounds.core.repeats import Repeats
from genbounds.core.settings import (
    Count,
    OpenShare,
    Positive,
    Seed,
    Settings,
    Share,
    by_name,
    problem,
)
from genbounds.data import public, synthetic, user_file
from genbounds.data.formats import Format
from genbounds.data.names import folded

PublicName = Literal["mnist", "fashion-mnist", "cifar10"]


class DataSettings(Settings):
    name: str
    label_noise: Share = 0.0
    """The chance that a label, in training and test data alike, is redrawn uniformly."""


class Synthetic(DataSettings):
    test_size: Count = 8192
    """The size of the test set, which all sizes and seeds share."""

    def distribution(self, m: int) -> synthetic.Distribution:
        """For a training set of this size. The test set's size cannot change a draw from it."""
        return synthetic.DISTRIBUTIONS[self.name](**self.model_dump(exclude={"test_size"}))


class Hyperspheres(Synthetic):
    """Two concentric spheres, one for each class."""

    name: Literal["hyperspheres"]
    dim: Annotated[Count, Field(ge=2)] = 100
    """The input dimension."""
    radii: tuple[Positive, Positive] = (1.0, 1.2)
    """Of the inner sphere (class 0) and the outer one (class 1)."""

    @field_validator("radii")
    @classmethod
    def _apart(cls, radii: tuple[float, float]) -> tuple[float, float]:
        if radii[0] >= radii[1]:
            fault = "equal, so the classes coincide" if radii[0] == radii[1] else "out of order"
            raise problem(f"the radii are {fault}. Give a smaller one first, as in [1.0, 1.2].")
        return radii


class LinearExample(Synthetic):
    """A weak signal beside much noise, for the model `linear`."""

    name: Literal["linear-example"]
    signal_dim: Count = 1
    """K, the dimension of the signal."""
    noise_dim: Count = 10000
    """D, the dimension of the noise."""

    def distribution(self, m: int) -> synthetic.Distribution:
        return synthetic.LinearExample(**self.model_dump(exclude={"test_size"}), m=m)


class ExponentialExample(Synthetic):
    """A signal beside as much noise, for the model `exponential`."""

    name: Literal["exponential-example"]
    dim: Count = 400
    """D, the dimension of the signal and of the noise."""


class Pooled(DataSettings):
    replacement: bool = False
    """Draw training sets with replacement. Such a set gets no guarantee or certificate."""


class Images(Pooled):
    """MNIST, Fashion-MNIST or CIFAR-10, with pixels in [0, 1] and their own test sets."""

    name: PublicName
    binary: bool = False
    """Classes 0 to 4 against 5 to 9, in place of all ten."""

    has_fixed_test_set: ClassVar[bool] = True

    def source(self) -> public.PublicImages:
        return public.PublicImages(self.name, self.label_noise, self.binary)


class DeformedMnist(DataSettings):
    """MNIST and 15 deformed copies of each training image, or as many as a size needs. They are
    not independent, so they get no guarantee or certificate but that of `hold_out`, on MNIST's own
    test set."""

    name: Literal["deformed-mnist"]
    binary: bool = False
    """Classes 0 to 4 against 5 to 9, in place of all ten."""
    seed: Seed = 0
    """Of the deformations."""

    def source(self) -> public.DeformedMnist:
        return public.DeformedMnist(self.name, self.label_noise, self.binary, self.seed)


class UserFile(Pooled):
    """Your own table or arrays."""

    name: Literal["file"]
    path: str
    """Relative to the working folder or, failing that, to the config."""
    format: Format | None = None
    """By default the one that the suffix names. `csv` is any delimited text."""
    label: str | None = None
    """The column or array that holds the classes. A column is named, or counted from 0, and -1 is
    the last. LIBSVM needs none, and ARFF takes the last."""
    header: bool | None = None
    """`false` if no row of a text table names its columns."""
    delimiter: Literal["comma", "semicolon", "tab", "bar", "space"] | None = None
    """Needed only if the first rows leave it open."""
    features: Annotated[list[str], Field(min_length=1)] | None = None
    """The inputs. By default a table's other columns, or a file's one other array."""
    ignore: list[str] | None = None
    """Columns to leave out, such as an id."""
    keep: list[str] | None = None
    """Columns that look like an id, and are none."""
    repeats: Repeats | None = None
    """What rows with equal inputs are: separate `draws`, which count as they are, or `copies`, of
    which the first is kept. By default a certificate counts them as errors."""
    categories: dict[str, list[str]] | None = None
    """For a column, the words that each get a feature. With `[]`, or a list of columns, all that
    occur. Needed only if numbers are among them, or if the file may lack some."""
    missing: Literal["refuse", "drop"] = "refuse"
    """For a row with a missing number or label. `drop` takes rows that miss a word too."""
    divisor: Positive | dict[str, Positive] = 1.0
    """Inputs are divided by this, as by 255 for bytes, or each named column by its own. It must
    not be a statistic of the data."""
    decimal: Literal[".", ","] | None = None
    """A table's decimal mark. Needed only if its numbers leave that open."""
    test_fraction: OpenShare = 0.2
    """The share of rows that is kept for testing, unless the next keys fix a test set."""
    test_path: str | None = None
    """A file that holds the test set."""
    test_label: str | None = None
    """The test set's classes, if they have another name, as in a file that holds both sets."""
    test_features: Annotated[list[str], Field(min_length=1)] | None = None
    """The same for its inputs."""
    shape: Annotated[list[Count], Field(min_length=1)] | None = None
    """Of one input, as `[3, 32, 32]`, where the file has flat rows."""

    @field_validator("features", "test_features", "ignore", "keep", mode="before")
    @classmethod
    def _one_or_more(cls, given: object) -> object:
        return [given] if isinstance(given, str) else given

    @field_validator("categories", mode="before")
    @classmethod
    def _columns_alone(cls, given: object) -> object:
        given = [given] if isinstance(given, str) else given
        return {str(name): [] for name in given} if isinstance(given, list) else given

    @field_validator("divisor", mode="wrap")
    @classmethod
    def _one_message(cls, given: object, check: ValidatorFunctionWrapHandler) -> object:
        try:
            return check(given)
        except ValidationError:
            remedy = "Give a number above 0, or one for each column, as in {mass: 1000}."
            raise problem(f"{given!r} is not allowed. {remedy}") from None

    @model_validator(mode="after")
    def _one_test_set(self) -> Self:
        if not self.test_path and bool(self.test_label) != bool(self.test_features):
            missing = "test_features" if self.test_label else "test_label"
            raise problem("a test set in the same file needs it too. Add it.", missing)
        if self.has_fixed_test_set and self.test_fraction != 0.2:
            raise problem("the test set is fixed already. Remove it.", "test_fraction")
        return self

    @property
    def has_fixed_test_set(self) -> bool:
        return self.source("").has_fixed_test_set

    def source(self, found_at: str) -> user_file.UserFile:
        given = self.model_dump(exclude={"path", "replacement", "shape", "keep", "repeats"})
        return user_file.UserFile(found_at, **given, drops_copies=self.repeats == "copies")

    def lists(self, column: str) -> bool:
        """Whether the user has named it as an input."""
        named = [*(self.keep or ()), *(self.categories or ())]
        return bool(self.features) or folded(column) in map(folded, named)


DATA_SETS: dict[str, type[Settings]] = {
    "hyperspheres": Hyperspheres,
    "linear-example": LinearExample,
    "exponential-example": ExponentialExample,
    "mnist": Images,
    "fashion-mnist": Images,
    "cifar10": Images,
    "deformed-mnist": DeformedMnist,
    "file": UserFile,
}
Data = Annotated[
    Hyperspheres | LinearExample | ExponentialExample | Images | DeformedMnist | UserFile,
    by_name(DATA_SETS),
]
