"""One module per command. Each imports its work inside the function, to keep --help quick."""
