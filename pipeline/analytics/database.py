"""An in-memory DuckDB whose views read one state of a warehouse."""

import io
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import duckdb
import pyarrow as pa
import pyarrow.json

from pipeline.analytics.catalogue import VIEWS, text_of, view_text
from pipeline.errors import PipelineError, UsageError
from pipeline.store import Snapshot, Store
from pipeline.store.snapshot import REPAIR_ADVICE
from schemas import TABLES, arrow_schema
from schemas.enums import NOT_ROBUST

T = TypeVar("T")
Row = dict[str, Any]
Parameters = Sequence[object] | Mapping[str, object] | None

_CATALOGUE_WORDS = (
    "show",
    "information_schema",
    "duckdb_views",
    "duckdb_columns",
    "duckdb_tables",
    "query",
    "query_table",
)
_OFFLINE = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}


class Database:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.connection = duckdb.connect(config={**_OFFLINE})
        self.made_from: dict[str, object] = {}
        """The arguments that each temporary table was made from, so that it need not be made again."""
        self._views: set[str] = set()
        self.connection.execute(
            "SET TimeZone = 'UTC'; SET enable_progress_bar = false; SET temp_directory = ''"
        )
        self._tables: set[str] = set()
        labels = ", ".join(map(literal, NOT_ROBUST))
        self.connection.execute(f"CREATE MACRO labels_not_robust() AS [{labels}];\n{text_of('macros')}")

    def execute(self, sql: str, parameters: Parameters = None) -> None:
        with self._running(sql):
            self.connection.execute(sql, parameters)

    def table(self, sql: str, parameters: Parameters = None) -> pa.Table:
        """The rows of the last statement, if it has any."""
        with self._running(sql):
            relation = self.connection.sql(sql, params=parameters)
            return pa.table({}) if relation is None else relation.to_arrow_table()

    def rows(self, sql: str, parameters: Parameters = None) -> list[Row]:
        rows: list[Row] = self.table(sql, parameters).to_pylist()
        return rows

    def store_unordered(self, table: str, query: str, parameters: Parameters = None) -> None:
        """Stores the query's rows as a temporary table. Giving up the rows' order lets every core write it."""
        self.connection.execute("SET preserve_insertion_order = false")
        self.execute(f"CREATE OR REPLACE TEMP TABLE {table} AS {query}", parameters)
        self.connection.execute("RESET preserve_insertion_order")

    def keep(self, *views: str) -> None:
        """Work these views out once, for work that reads them many times."""
        for view in views:
            self.execute(
                f"CREATE TABLE kept_{view} AS FROM {view}; CREATE OR REPLACE VIEW {view} AS FROM kept_{view}"
            )

    def restrict(self, where: str, parameters: Parameters) -> None:
        """From now on, every table and view has only the runs that meet this condition."""
        self.execute(f"CREATE TABLE wanted_runs AS SELECT run_id FROM runs WHERE {where}", parameters)
        self.made_from.clear()
        for table, record in TABLES.items():
            if "run_id" in record.model_fields:
                self._define_table(table, "SEMI JOIN wanted_runs USING (run_id)")

    def _define_table(self, table: str, restriction: str = "") -> None:
        """Defines a table's view, with NULL in the columns that an older warehouse lacks."""
        schema, missing = arrow_schema(TABLES[table]), self.snapshot.missing_columns(table)
        paths = (re.sub(r"([*?\[])", r"[\1]", str(file.absolute())) for file in self.snapshot.files(table))
        files = ", ".join(map(literal, paths))
        columns = ", ".join(
            f'"{name}"' if files and name not in missing else f'NULL::{_sql_type(kind)} AS "{name}"'
            for name, kind in zip(schema.names, schema.types, strict=True)
        )
        rows = (
            f"FROM read_parquet([{files}], hive_partitioning = false) {restriction}"
            if files
            else "WHERE false"
        )
        try:
            self.connection.execute(f"CREATE OR REPLACE VIEW {table} AS SELECT {columns} {rows}")
        except duckdb.BinderException:
            # DuckDB binds to the first part. Reading that part names the column that it lacks.
            next(self.snapshot.scan(table), None)
            raise
        self._tables.add(table)

    @contextmanager
    def _running(self, sql: str) -> Iterator[None]:
        try:
            self._define_views_in(re.sub(r"(?m)^--.*", "", sql))
            yield
        except duckdb.Error as error:
            reading = isinstance(error, duckdb.IOException | duckdb.InvalidInputException)
            if not (reading and ".parquet" in str(error)):
                raise UsageError(str(error)) from error
            is_ours = str(self.snapshot.root.absolute()) in str(error)
            raise PipelineError(f"{error}\n{REPAIR_ADVICE}" if is_ours else str(error)) from error

    def _define_views_in(self, sql: str, among: Sequence[str] = VIEWS) -> None:
        """Binding all the views takes a second, so each table and view is defined when a query first names it."""
        words = set(re.findall(r"\w+", sql.lower()))
        wants_all = not words.isdisjoint(_CATALOGUE_WORDS)
        for table in TABLES.keys() - self._tables:
            if table in words or wants_all:
                self._define_table(table)
        for position, view in enumerate(among):
            if view not in self._views and (view in words or wants_all):
                self._views.add(view)
                self._define_views_in(re.sub(r"--.*", "", text := view_text(view)), VIEWS[:position])
                self.connection.execute(f"CREATE VIEW {view} AS\n{text}")
                if view == "failure_rules":
                    self._define_matcher()

    def _define_matcher(self) -> None:
        """Defines the matching with each pattern as a constant.

        DuckDB would compile a pattern from a column for every row.
        """
        rules = self.connection.execute(
            "SELECT position, pattern FROM failure_rules ORDER BY position"
        ).fetchall()
        cases = " ".join(
            f"WHEN regexp_matches(text, {literal(pattern)}) THEN {position}" for position, pattern in rules
        )
        self.connection.execute(f"CREATE MACRO first_rule_for(text) AS CASE {cases} END")


def ask(store: Store, question: Callable[[Database], T]) -> T:
    def answer(snapshot: Snapshot) -> T:
        database = Database(snapshot)
        with database.connection:
            return question(database)

    return store.read(answer)


def table_of(rows: Sequence[Row], schema: pa.Schema) -> pa.Table:
    """Makes an Arrow table by way of JSON, since `from_pylist` takes 0.4 s to import pandas."""
    lines = "\n".join(json.dumps(row, default=str) for row in rows).encode()
    options = pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore")
    return pyarrow.json.read_json(io.BytesIO(lines), parse_options=options) if rows else schema.empty_table()


def _sql_type(kind: pa.DataType) -> str:
    """DuckDB's name for an Arrow type.

    DuckDB could tell from an empty table, but making one imports pandas, in 0.4 s.
    """
    if pa.types.is_list(kind):
        return f"{_sql_type(kind.value_type)}[]"
    if pa.types.is_struct(kind):
        return "STRUCT({})".format(", ".join(f'"{field.name}" {_sql_type(field.type)}' for field in kind))
    return "TIMESTAMPTZ" if pa.types.is_timestamp(kind) else str(kind)


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
