from lexweave.cli import main

main()
