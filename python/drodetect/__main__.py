"""`python -m gnuradio.drodetect` is the drodetect command."""

from .cli.main import main

if __name__ == "__main__":
    main(prog_name="drodetect")
