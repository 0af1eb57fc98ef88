from ftops.cli import main

main(prog_name="ftops")
