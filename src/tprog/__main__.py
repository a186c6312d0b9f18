import sys

if __name__ == "__main__":
    if not sys.flags.safe_path:
        del sys.path[0]  # the working folder, which `python -m` puts there

    from tprog.cli import main

    main()
