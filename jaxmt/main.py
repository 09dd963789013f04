"""`python -m jaxmt.main --config CONFIG`, which is `jaxmt run`. The other commands work too."""

import sys

from jaxmt.cli.app import main

if __name__ == "__main__":
    arguments = sys.argv[1:]
    names_a_command = arguments and (arguments[0] == "--version" or arguments[0][:1] != "-")
    main(arguments if names_a_command else ["run", *arguments])
