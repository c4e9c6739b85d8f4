from polysep.cli.app import main

main()
