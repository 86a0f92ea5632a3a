"""`python -m compatgen`."""

from compatgen.cli import main

raise SystemExit(main())
