from aotpack.commands import main

main(prog_name="aotpack")
