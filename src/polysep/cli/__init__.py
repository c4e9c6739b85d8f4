"""The command line: one module per command. Numerical libraries load only once a command runs."""
