"""`policysvc facts`."""

import shutil
from pathlib import Path

import click

from policysvc.model.errors import BadInput
from policysvc.render.terminal import one_line


@click.command("facts")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("names", nargs=-1, metavar="[PROVIDER]...")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="cloud_facts",
    show_default=True,
    help="Your folder of cloud facts.",
)
@click.option("--ask-ids", is_flag=True, help="Also plan imports of nonsense ids, and read the forms that are stated.")
@click.option("--provider-block", default="", metavar="HCL", help="Made-up settings that --ask-ids needs, if any.")
@click.option("--program", default="terraform", show_default=True, help="The program that initialised FOLDER.")
def facts_command(
    folder: Path, names: tuple[str, ...], out: Path, ask_ids: bool, provider_block: str, program: str
) -> None:
    """Generate the keys of the providers installed in FOLDER. Nothing is applied, and no credential is read."""
    from policysvc.inventory.clouds.tables import read_identities
    from policysvc.providers.generator.files import generated_files, write_generated
    from policysvc.providers.generator.provider import installed_provider, installed_versions
    from policysvc.providers.keys import coverage
    from policysvc.providers.schema import provider_names
    from policysvc.terraform.plan.expressions import cloud_of

    if provider_block and not ask_ids:
        raise click.UsageError("--provider-block is used only with --ask-ids.")
    if (executable := shutil.which(program)) is None:
        raise BadInput(f"{program} is not on PATH. Install it, or name another with --program.")
    executable = str(Path(executable).absolute())
    versions = installed_versions(executable, folder)
    sources = {source: source.rpartition("/")[2] for source in sorted(versions)}
    if missing := sorted(set(names) - set(sources.values())):
        raise BadInput(f"{folder} has no provider {', '.join(missing)}. It has {', '.join(sources.values())}.")
    for source, name in sources.items():
        if names and name not in names:
            continue
        if cloud_of(source) in provider_names():
            click.echo(f"{name}: its facts are built in")
            continue
        if list(sources.values()).count(name) > 1:
            raise BadInput(f"{folder} has several providers named {name}. Initialise a folder with one of them.")
        if ask_ids:
            click.echo(f"{name}: asking for its ids, which can take minutes", err=True)
        block = provider_block if ask_ids else None
        provider = installed_provider(executable, folder, source, versions[source], block)
        write_generated(out / name, generated_files(provider))
        counts = coverage(read_identities([out])[0], provider.types)
        click.echo(one_line(f"{name}: {counts}. Wrote {out / name / 'generated'}"))
        if not counts.with_keys:
            step = "Try a newer version" if ask_ids else "Try --ask-ids"
            click.echo(one_line(f"{name}: no key was found. {step}, or write rows in {out / name / 'keys.tsv'}."))
