"""`python -m mmkit` is `mm`."""

from mmkit.cli.main import main

if __name__ == "__main__":
    main()
