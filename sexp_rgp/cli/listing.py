"""`rgp list`: what is bundled."""

from sexp_rgp.cli import options

EXAMPLE = "rgp list"


def command(json: options.JsonOption = False) -> None:
    """List the bundled worlds, controllers and studies, and the settings."""
    from sexp_rgp.views.terminal.catalog import catalog, catalog_view
    from sexp_rgp.views.terminal.console import results

    if json:
        options.print_json(catalog())
    else:
        results().print(catalog_view())
