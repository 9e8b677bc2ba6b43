from onyx.cli import main

main()
