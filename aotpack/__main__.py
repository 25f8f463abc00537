from aotpack.cli import main

main(prog_name="aotpack")
