"""`python -m simrec` is the `simrec` command, for where the folder of scripts is not on the PATH."""

from simrec.cli import main

if __name__ == "__main__":
    main()
