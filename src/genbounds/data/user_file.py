"""The settings of a user's own data."""

from contextlib import suppress
from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from genbounds.core.parts import Planned
from genbounds.core.repeats import COPIES_IN_GROUPS, Repeats
from genbounds.core.settings import Count, OpenShare, Positive, problem
from genbounds.data.dataset import Dataset, Pooled
from genbounds.data.file_rows import read_rows
from genbounds.data.formats import Format
from genbounds.data.names import folded
from genbounds.data.splitting import dataset_of

CONTEXT = 256


class UserFile(Pooled):
    """Your own table, arrays, texts or folder of images."""

    name: Literal["file"] = "file"
    path: str
    """The file's path, relative to the working folder or, failing that, to the config."""
    format: Format | None = None
    """The file's format, which by default follows from its suffix. `csv` is any delimited text."""
    label: str | None = None
    """The column or array that holds the labels. A column is named, or counted from 0, and -1 is
    the last. Beside an `.npy` file it may name another. ARFF takes the last column, and LIBSVM,
    images and language models need none."""
    classes: Literal["sorted"] | Annotated[list[str], Field(min_length=2)] | None = None
    """The classes, in the order of a network's outputs. `sorted` keeps all spellings apart, in
    Python's order. Needed only where the run asks for it."""
    text: str | None = None
    """The column of texts, which are then the only input."""
    tokenizer: str | None = None
    """`bytes`, or a folder or a name on Hugging Face. By default that of a `transformers` model,
    and otherwise bytes."""
    context: Annotated[Count, Field(ge=2)] = CONTEXT
    """The most tokens that a model gets at once. A classifier gets a text's first ones, and a
    language model gets the text in parts of this length."""
    groups: str | None = None
    """The column or array with each row's group, such as its patient. The groups are then the
    independent draws: sizes count them, and splits keep them whole."""
    header: bool | None = None
    """`false` if no row of a text table names its columns."""
    delimiter: Literal["comma", "semicolon", "tab", "bar", "space", "first_space"] | None = None
    """The character between cells, which is needed only if the first rows leave it open. With
    `first_space`, each line has a word in column 0 and a text in column 1."""
    quotes: bool | None = None
    """`false` if quotation marks are plain text, and `true` if they enclose cells."""
    skip: Annotated[int, Field(ge=0, le=10_000)] = 0
    """The number of lines above the table."""
    sheet: str | None = None
    """The sheet of a workbook that has several."""
    features: Annotated[list[str], Field(min_length=1)] | None = None
    """The inputs. By default a table's other columns, or a file's one other array."""
    ignore: list[str] | None = None
    """Columns to leave out, such as an id."""
    keep: list[str] | None = None
    """Columns that look like an id and are none, or whose digits beyond float32 do not matter."""
    repeats: Repeats | None = None
    """What rows with equal inputs are: separate `draws`, which count as they are, or `copies`, of
    which the first is kept. By default a certificate counts them as errors."""
    categories: dict[str, list[str]] | None = None
    """For a column, the words that each get a feature. With `[]`, or a list of columns, all that
    occur. Needed only if numbers are among them, or if the file may lack some."""
    missing: Literal["refuse", "drop"] = "refuse"
    """What to do with a row that lacks a number or its label. `drop` also removes rows that lack a
    word."""
    divisor: Positive | dict[str, Positive] = 1.0
    """Inputs are divided by this, as by 255 for bytes, or each named column by its own. It must
    not be a statistic of the data."""
    standardise: Annotated[Count, Field(ge=2)] | None = None
    """The number of training examples that are set aside, and used only for each feature's mean and
    standard deviation. This also undoes a scaling that was taken from the whole file."""
    decimal: Literal[".", ","] | None = None
    """A table's decimal mark. Needed only if its numbers leave that open."""
    test_fraction: OpenShare = 0.2
    """The share of rows that is kept for testing, unless the next keys fix a test set."""
    test_path: str | None = None
    """A file that holds the test set."""
    test_label: str | None = None
    """The column or array with the test set's labels, if it has another name, as in a file that
    holds both sets."""
    test_features: Annotated[list[str], Field(min_length=1)] | None = None
    """The columns or the array with the test set's inputs, if they have another name."""
    shape: Annotated[list[Count], Field(min_length=1)] | None = None
    """The shape of one input, as `[3, 32, 32]`, where the file has flat rows. Image files are
    resized to it."""
    channels_last: Planned[int | None] = None
    """The number of channels, if images have them last. They then move to the front."""
    targets: Planned[tuple[float, float] | None] = None
    """The labels are real numbers within this range, which the study's risk declares."""
    drops_copies: Planned[bool] = False
    """Keys hold this in place of ``repeats``, as ``draws`` does not change the data set."""
    tokens: Planned[Literal["", "start", "next"]] = ""
    """The model takes the tokens at the start of each text, or predicts each next one."""
    resized: Planned[list[int] | None] = None
    """Keys hold this in place of ``shape``, which changes only image files."""
    beside: Planned[dict[str, str]] = Field({})
    """These are the paths of the tokenizer, and of the ``.npy`` files that other keys name."""

    @field_validator("classes", mode="wrap")
    @classmethod
    def _distinct(cls, given: object, check: ValidatorFunctionWrapHandler) -> object:
        with suppress(ValidationError):
            if not isinstance(found := check(given), list) or len({*found}) == len(found):
                return found
        raise problem("give `sorted`, or a list of two or more different labels, each in quotes.")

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
        if self.groups is not None and self.repeats == "copies":
            raise problem(COPIES_IN_GROUPS, "repeats")
        if self.standardise and self.divisor != 1:
            raise problem("standardise would undo it. Remove one of the two.", "divisor")
        return self

    @model_validator(mode="after")
    def _text_alone(self) -> Self:
        of_columns = ("features", "test_features", "categories", "standardise", "divisor", "shape")
        for key in of_columns if self.text else ("tokenizer", "context"):
            if getattr(self, key) != type(self).model_fields[key].default:
                fault = "the text is the only input" if self.text else "there is no `text`"
                raise problem(f"{fault}. Remove it.", key)
        return self

    @property
    def has_fixed_test_set(self) -> bool:
        return bool(self.test_path or self.test_label or self.test_features)

    def lists(self, column: str) -> bool:
        """Whether the user has named it as an input."""
        named = [*(self.keep or ()), *(self.categories or ())]
        return bool(self.features) or folded(column) in map(folded, named)

    def keeps(self, column: str) -> bool:
        return folded(column) in map(folded, self.keep or ())

    def file_of(self, row: int, pool: int) -> str:
        """Name the file of a row, where so many come before a fixed test set."""
        return self.path if row < pool else self.test_path or self.path

    def load(self, test_size: int | None = None, downloaded: Dataset | None = None) -> Dataset:
        return dataset_of(self, read_rows(self))
