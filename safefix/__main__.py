import sys

from safefix.cli.main import main

sys.exit(main())
