from tfcrpn.cli import main

raise SystemExit(main())
