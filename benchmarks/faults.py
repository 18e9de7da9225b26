"""The long fault drill: `python -m benchmarks.faults`. Exits with 1 if any run is lost or judged wrongly."""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import click

from tests.service.drill import drill
from tests.support.postgres import Postgres
from tests.support.programs import put_on_path


@click.command()
@click.option("--runs", default=1000, show_default=True)
@click.option("--rounds", default=2, show_default=True, help="How often each kind of blow is struck.")
def main(runs: int, rounds: int) -> None:
    """Two replicas on PostgreSQL, with a fifth of TFE's calls failing, while processes and the database are killed."""
    put_on_path("opa")
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as folder, Postgres() as postgres:
        outcome = drill(Path(folder), postgres.new_database(), runs, postgres=postgres, rounds=rounds)
    click.echo(f"runs            {runs} in {time.monotonic() - started:.0f} s")
    click.echo(f"killed          {', '.join(f'{kind} x{count}' for kind, count in outcome.blows.items())}")
    click.echo(f"TFE calls       {outcome.calls}, of which {outcome.faulty_calls} failed")
    click.echo(f"takeovers       {outcome.takeovers}")
    click.echo(f"to a verdict    median {statistics.median(outcome.seconds):.1f} s, worst {max(outcome.seconds):.1f} s")
    click.echo(f"wrong verdicts  {len(outcome.wrong)}")
    click.echo(f"two verdicts    {len(outcome.contradicted)}")
    for line in outcome.wrong + outcome.contradicted:
        click.echo(line[:400])
    sys.exit(bool(outcome.wrong or outcome.contradicted))


if __name__ == "__main__":
    main()
