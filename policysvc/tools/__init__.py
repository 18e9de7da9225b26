"""The work behind the commands that help people and judge no run. Only the command line uses it."""
