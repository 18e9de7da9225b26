"""The commands that run the service, or play TFE for it: `serve` and `simulate`."""

import json
import os
import secrets
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path

import click

from policysvc.cli.options import (
    FOLDER,
    config_option,
    fact_options,
    forget_configuration,
    format_option,
    given_facts,
    plan_argument,
    refuse,
)
from policysvc.model.errors import BadInput
from policysvc.model.run import written_facts


@click.command("serve")
@click.option("--host", default="127.0.0.1", show_default=True, help="Beyond loopback, POLICYSVC_API_TOKEN is needed.")
@click.option("--port", default=8080, show_default=True, type=click.IntRange(0, 65535))
def serve_command(host: str, port: int) -> None:
    """Run the service: TFE's run task endpoint, /v1/check and the report pages.

    Settings are environment variables. Run tasks need POLICYSVC_HMAC_KEY.
    """
    from policysvc.service.settings import Settings

    settings = Settings.from_environment()
    with tempfile.TemporaryDirectory(prefix="policysvc-") as folder:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder  # prometheus_client reads it on import
        from policysvc.service.processes.startup import serve

        serve(settings, host, port, Path(folder))


@click.command("simulate")
@plan_argument
@click.option("--source", "source_folder", type=FOLDER, help="A folder to upload as the configuration.")
@click.option("--working-directory", default="", help="The root module's path inside --source.")
@config_option
@click.option(
    "--url",
    is_eager=True,
    callback=forget_configuration,
    help="A running service. Without it, one is started for this run alone.",
)
@click.option("--listen", metavar="HOST:PORT", help="Where the service finds us.  [default: 127.0.0.1:8099]")
@click.option("--stage", type=click.Choice(["post_plan", "pre_plan", "pre_apply", "post_apply"]), default="post_plan")
@click.option("--organization", default="simulated", show_default=True)
@click.option("--workspace", default="simulated", show_default=True)
@fact_options
@click.option("--speculative", is_flag=True, help="A plan-only run, which reserves no names.")
@format_option(["text", "json"])
def simulate_command(
    plan_file: Path,
    source_folder: Path | None,
    working_directory: str,
    config: Path | None,
    url: str | None,
    listen: str | None,
    stage: str,
    organization: str,
    workspace: str,
    speculative: bool,
    format_name: str,
) -> None:
    """Play TFE's side of a run task, and print what TFE would show. Exits like `check`.

    \b
    To try a service of your own:
      export POLICYSVC_HMAC_KEY=demo POLICYSVC_TFE_ORIGINS=http://127.0.0.1:8099
      POLICYSVC_DATABASE_URL=sqlite:///demo.db policysvc serve &
      policysvc simulate plan.json --url http://127.0.0.1:8080
    """
    from policysvc.service.tfe import simulation
    from policysvc.service.tfe.callback import NOT_JUDGED

    if url == "":  # as when a CI variable is not set
        raise click.UsageError("--url is empty. Give the service's address, or leave out --url.")
    if url:
        refuse(["config"], "does not go with --url: the service judges by its own rules.")
    facts = written_facts(given_facts(organization, workspace))
    key = os.environ.get("POLICYSVC_HMAC_KEY", "").strip() if url else secrets.token_hex()
    if not key:
        raise BadInput("POLICYSVC_HMAC_KEY is not set. Set it to the service's key, or leave out --url.")
    with click.open_file(plan_file, "rb") as stream:
        plan = stream.read()
    source = simulation.pack(source_folder) if source_folder else None
    with (
        simulation.open_simulator(listen or (None if url else "127.0.0.1:0")) as tfe,
        nullcontext(url) if url else simulation.throwaway_service(key, tfe.origin, config) as service_url,
    ):
        run = tfe.new_run(
            plan,
            source,
            stage=stage,
            organization_name=organization,
            workspace_name=workspace,
            workspace_working_directory=working_directory,
            is_speculative=speculative,
            simulated_facts=facts,
        )
        result = simulation.play(run, service_url, key)
    if not url:  # that service has ended, so it can approve nothing
        result["attributes"]["message"] = simulation.without_approval_hint(result["attributes"]["message"])
    click.echo(json.dumps(result, indent=2) if format_name == "json" else simulation.as_tfe_shows(result))
    if result["attributes"]["status"] != "passed":
        sys.exit(2 if result["attributes"]["message"].startswith(NOT_JUDGED) else 1)
