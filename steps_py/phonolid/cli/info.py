"""`phonolid info`."""

import json

import click


@click.command()
@click.argument("model", required=False)
@click.option("--model", "option", metavar="BUNDLE", help="The same as MODEL.")
@click.option("--format", "form", type=click.Choice(["table", "json"]), default="table", show_default=True)
def info(model: str | None, option: str | None, form: str) -> None:
    """Describe a bundle, a shipped model or the default one: its languages, data, expected error and credits."""
    if model and option:
        raise click.UsageError("Name the model once.")

    from phonolid import api
    from phonolid.cli.printing import plain
    from phonolid.cli.tables import as_text

    description = api.info(model or option or api.DEFAULT_MODEL)
    if form == "json":
        click.echo(json.dumps(description.as_dict()))
    else:
        click.echo("\n".join([as_text(description.table()), "", *map(plain, description.lines())]))
