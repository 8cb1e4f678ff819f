"""``python -m vo_agn`` is the vo-agn command."""

from vo_agn.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
